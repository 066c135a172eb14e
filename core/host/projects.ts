// Stores a record of each project: where it is, and which session is its chat.
import { existsSync, readdirSync } from "node:fs";
import { isAbsolute, join } from "node:path";
import type { ProjectRecord } from "../api/types.ts";
import type { Names } from "../session/session.ts";
import { AnnalError } from "../util/errors.ts";
import { readIfIntact, statOf, withFileLock } from "../util/files.ts";
import { lastingKeyOf, worktreeKeyOf } from "../api/repository.ts";
import { sha256 } from "../util/text.ts";
import { readSpareCopy, removeWithSpareCopy, writeWithSpareCopy } from "./spare-copy.ts";

/** A project's root, a bridge's key, or a record. */
export type Owner = string | ProjectRecord;

export class Projects {
  private readonly folder: string;

  constructor(home: string) {
    this.folder = join(home, "projects");
  }

  /** Undefined if there is none, or it is damaged. */
  find(key: string): ProjectRecord | undefined {
    return this.read(this.fileOf(key));
  }

  all(): ProjectRecord[] {
    const files = existsSync(this.folder) ? readdirSync(this.folder) : [];
    const names = new Set(files.flatMap((name) => /^\w+\.json/.exec(name) ?? []));
    return [...names].flatMap((name) => this.read(join(this.folder, name)) ?? []);
  }

  /** Throws if the record is damaged, since a new chat would then seem to have lost the old one. */
  chatOf(owner: string): string | undefined {
    const key = worktreeKeyOf(owner);
    const isThere = existsSync(this.fileOf(key));
    const record = this.find(key);
    if (record || !isThere) return record?.session;
    const advice = "find the chat with `annal list`, and take it up with `annal use`";
    throw new AnnalError("storage", `${this.fileOf(key)}, which names this project's chat, is damaged; ${advice}.`);
  }

  /** Changes the record under its lock. It is made if need be. */
  async update(owner: Owner, change: (record: ProjectRecord) => Partial<ProjectRecord>): Promise<ProjectRecord> {
    const blank = typeof owner === "string" ? this.blankFor(owner) : owner;
    const file = this.fileOf(blank.project);
    return withFileLock(file, async () => {
      const held = { ...blank, ...this.read(file) };
      const record = { ...held, ...change(held) };
      await writeWithSpareCopy(file, record);
      return record;
    });
  }

  /** Call it before storing anything for a project, so that a move or a new project at its path is noticed. */
  async register(root: string): Promise<void> {
    const key = lastingKeyOf(root);
    if (!this.find(key) && !existsSync(this.fileOf(key))) await this.update(root, () => ({}));
  }

  async remove(key: string): Promise<void> {
    await removeWithSpareCopy(this.fileOf(key));
  }

  /** Returns a function that finds a session's project now. It marks a path that another project has taken. */
  locator(): (names: Names) => string | undefined {
    let records: ProjectRecord[] | undefined;
    const located = new Map<string, string>();
    const locate = (project: string, key: string): string => {
      const record = this.find(key) ?? (records ??= this.all()).find(({ was }) => was === key);
      const path = record?.path ?? project;
      const isKnownByPath = !record && key === project;
      const isReplaced = !isKnownByPath && existsSync(path) && worktreeKeyOf(path) !== (record?.project ?? key);
      return isReplaced ? `${path} (replaced)` : path;
    };
    return ({ project, projectKey = project }) => {
      if (project === undefined || !isAbsolute(project)) return project;
      if (!located.has(projectKey!)) located.set(projectKey!, locate(project, projectKey!));
      return located.get(projectKey!);
    };
  }

  private blankFor(owner: string): ProjectRecord {
    if (!isAbsolute(owner)) return { project: owner };
    const project = lastingKeyOf(owner);
    if (project === owner) return { project, path: owner, born: statOf(owner)?.birthtimeMs };
    const isFirstHere = !this.find(project) && !this.all().some(({ was }) => was === owner);
    return { project, path: owner, was: isFirstHere ? owner : undefined };
  }

  private read(file: string): ProjectRecord | undefined {
    const record = (readSpareCopy(file) ?? readIfIntact(file)) as ProjectRecord | undefined;
    const isValid = typeof record?.project === "string" && /^([0-9a-f]{64})?$/.test(record.session ?? "");
    return isValid ? record : undefined;
  }

  private fileOf(key: string): string {
    return join(this.folder, `${sha256(key).slice(0, 32)}.json`);
  }
}
