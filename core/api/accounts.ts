// The providers of this installation, as a command sees them. None of these types holds a secret.
import type { LoginDialog, ModelInfo } from "./provider.ts";

export interface AccountInfo {
  /** The name of a provider or a profile. */
  name: string;
  provider: string;
  title: string;
  /** It has a credential, or needs none. */
  ready: boolean;
  /** Where its credential comes from. */
  source: "environment" | "stored" | "missing" | "not-needed";
  variable?: string;
  /** A login is stored, whether or not a variable outweighs it. */
  stored: boolean;
  label?: string;
  login: "key" | "browser" | "none";
  defaultModel?: string;
}

export interface ModelEntry extends Partial<Pick<ModelInfo, "window" | "price" | "reasoning">> {
  /** `PROVIDER/MODEL`. */
  model: string;
  provider: string;
  ready: boolean;
  credential: AccountInfo["source"];
}

export interface Accounts {
  list(): AccountInfo[];
  /** The models that are known without a request, usable ones first. */
  models(): ModelEntry[];
  /** Asks a provider's server for its models, and remembers them. False if the provider has no way to ask. */
  discover(name: string): Promise<boolean>;
  /** `login` and `logout` return a message for the user. */
  login(
    name: string,
    dialog: Omit<LoginDialog, "open"> & { address(url: string, opened: boolean): void },
  ): Promise<string>;
  logout(name: string): Promise<string>;
}

export type Dialog = Parameters<Accounts["login"]>[1];

/** The dialog that a terminal gives a command. */
export type TerminalDialog = Dialog & {
  /**
   * Like `ask`, but the answer may be empty, and a paste keeps its lines. Undefined if the user gives up.
   * If the text is `begun` already, it asks only where the rest of a paste is waiting.
   */
  askText(question: string, begun?: string): Promise<string | undefined>;
  /** Shows how far the work is, in place of the last such line. Only the screen has it. */
  progress?(this: void, text: string): void;
};
