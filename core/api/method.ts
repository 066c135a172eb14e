// A row of the method table.
import type * as Zod from "zod/mini";
import type { MethodContext } from "./method-context.ts";

export interface Method<Params = never, Result = unknown> {
  /** What it does, for the reference. */
  doc: string;
  /** The parameters' schema. zod is passed in, so that only a host with a socket client loads it. */
  params?(z: typeof Zod): { readonly _zod: { output: unknown } };
  /** The method may append to the journal, so it waits for a pull. */
  writes?: true;
  /**
   * The method takes effect once, even if it is sent again after a lost connection. If the host died during it, that is
   * an error, unless it is `repeatable`, which means that a second run ends in the same state.
   */
  once?: true | "repeatable";
  /** The method waits for a turn, so a host that is leaving gives no answer, and the client asks the next one. */
  waits?: true;
  run(this: void, context: MethodContext, params: Params): Promise<Result>;
}

/** Infers a row's parameters from its schema. */
export function method<Result, Params = {}>(
  row: Omit<Method<NoInfer<Params>, Result>, "params"> & { params?(z: typeof Zod): Zod.ZodMiniType<Params> },
): Method<Params, Result> {
  return row;
}
