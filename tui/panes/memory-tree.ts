// Tracks the view and the lines in it that the user has opened.
import {
  type Address,
  type Client,
  isOnlyCalls,
  type Line,
  type Message,
  nameOf,
  sourceOf,
  type Unsummarized,
} from "../../core/index.ts";
import { dayOf, describeSteps } from "./memory-rows.ts";

type Half = Line | Unsummarized;

export interface Node extends Address {
  depth: number;
  text: string;
  /** Set on the row that shows an opened leaf's message. */
  message?: Message;
  /** Set on the row that stands for a run of the view's lines that hold only calls. Its `n` is their sum. */
  steps?: Line[];
  /** Set on the view's own rows. */
  day?: string;
  erased?: true;
}

const keyOf = (node: Address & Pick<Node, "steps">): string => (node.steps ? `steps ${node.id}` : nameOf(node));

export class MemoryTree {
  nodes: Node[] = [];
  private lines: Line[] = [];
  private readonly opened = new Map<string, Half[] | Message>();

  constructor(private readonly client: Client) {}

  isOpen(node: Node): boolean {
    return this.opened.has(keyOf(node));
  }

  /**
   * Returns the index of a line or its message. If the line was merged, it returns that of the view's line that
   * contains it.
   */
  indexOf(wanted: Address & Pick<Node, "message" | "steps">): number {
    const same = this.nodes.findIndex((node) => keyOf(node) === keyOf(wanted) && !node.message === !wanted.message);
    return same >= 0 ? same : this.nodes.findLastIndex((node) => node.depth === 0 && node.id <= wanted.id);
  }

  async load(): Promise<void> {
    this.lines = (await this.client.view()).lines;
    this.flatten();
  }

  async open({ id, n, steps }: Address & Pick<Node, "steps">): Promise<Half[] | Message> {
    const zoomed = steps ? { lines: steps } : await this.client.zoom({ id, n });
    const inside = "message" in zoomed ? zoomed.message : zoomed.lines;
    this.opened.set(keyOf({ id, n, steps }), inside);
    this.flatten();
    return inside;
  }

  /** Opens every line from the view down to a message. Returns undefined if the view has not reached it. */
  async openDownTo(id: number): Promise<Message | undefined> {
    await this.load();
    const run = this.nodes.find((node) => node.steps && node.id <= id && id < node.id + node.n);
    if (run) await this.open(run);
    let inside: Half[] | Message = this.lines;
    while (Array.isArray(inside)) {
      const holder = inside.find((line) => line.id <= id && id < line.id + line.n);
      if (!holder) return undefined;
      inside = await this.open(holder);
    }
    return inside;
  }

  /** Closes the line at `index`, or else the one that it lies in. Returns the one that it closed. */
  close(index: number): Node | undefined {
    const node = this.nodes[index]!;
    const isOpen = !node.message && this.isOpen(node);
    const closed = isOpen ? node : this.nodes.slice(0, index).findLast(({ depth }) => depth < node.depth);
    if (closed) this.opened.delete(keyOf(closed));
    this.flatten();
    return closed;
  }

  private flatten(): void {
    const groups: (Line | Line[])[] = [];
    for (const line of this.lines) {
      const last = groups.at(-1);
      if (!isOnlyCalls(line.text)) groups.push(line);
      else if (Array.isArray(last)) last.push(line);
      else groups.push([line]);
    }
    this.nodes = groups.flatMap((group) => {
      const [first, ...inside] = Array.isArray(group) ? this.nodesOfRun(group) : this.nodesOf(group, 0);
      return [{ ...first!, day: dayOf([group].flat()[0]!) }, ...inside];
    });
  }

  private nodesOfRun(steps: Line[]): Node[] {
    const n = steps.reduce((sum, line) => sum + line.n, 0);
    const text = describeSteps(
      steps.map((line) => line.text),
      n,
    );
    const run = { id: steps[0]!.id, n, depth: 0, text, steps, erased: steps.find((line) => line.erased)?.erased };
    return this.isOpen(run) ? [run, ...steps.flatMap((line) => this.nodesOf(line, 1))] : [run];
  }

  private nodesOf(line: Half, depth: number): Node[] {
    const shown = "text" in line ? { text: line.text, erased: line.erased } : { text: `${line.kind}: ${line.start}…` };
    const node = { id: line.id, n: line.n, depth, ...shown };
    const inside = this.opened.get(nameOf(line)) ?? [];
    if (Array.isArray(inside)) return [node, ...inside.flatMap((half) => this.nodesOf(half, depth + 1))];
    const text = sourceOf({ ...inside, imported: undefined });
    return [node, { ...node, depth: depth + 1, text, message: inside, erased: inside.erased }];
  }
}
