// Tracks the view and the lines in it that the user has opened.
import {
  type Address,
  type Client,
  type Line,
  type Message,
  nameOf,
  sourceOf,
  type Unsummarized,
} from "../../core/index.ts";

type Half = Line | Unsummarized;

export interface Node extends Address {
  depth: number;
  text: string;
  /** Set on the row that shows an opened leaf's message. */
  message?: Message;
}

export class MemoryTree {
  nodes: Node[] = [];
  private lines: Line[] = [];
  private readonly opened = new Map<string, Half[] | Message>();

  constructor(private readonly client: Client) {}

  isOpen(line: Address): boolean {
    return this.opened.has(nameOf(line));
  }

  /**
   * Returns the index of a line or its message. If the line was merged, it returns that of the view's line that
   * contains it.
   */
  indexOf({ id, n, message }: Address & Pick<Node, "message">): number {
    const same = this.nodes.findIndex((node) => node.id === id && node.n === n && !node.message === !message);
    return same >= 0 ? same : this.nodes.findLastIndex((node) => node.depth === 0 && node.id <= id);
  }

  async load(): Promise<void> {
    this.lines = (await this.client.view()).lines;
    this.flatten();
  }

  async open({ id, n }: Address): Promise<Half[] | Message> {
    const zoomed = await this.client.zoom({ id, n });
    const inside = "message" in zoomed ? zoomed.message : zoomed.lines;
    this.opened.set(nameOf({ id, n }), inside);
    this.flatten();
    return inside;
  }

  /** Opens every line from the view down to a message. Returns undefined if the view has not reached it. */
  async openDownTo(id: number): Promise<Message | undefined> {
    await this.load();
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
    if (closed) this.opened.delete(nameOf(closed));
    this.flatten();
    return closed;
  }

  private flatten(): void {
    this.nodes = this.lines.flatMap((line) => this.nodesOf(line, 0));
  }

  private nodesOf(line: Half, depth: number): Node[] {
    const node = { id: line.id, n: line.n, depth, text: "text" in line ? line.text : `${line.kind}: ${line.start}…` };
    const inside = this.opened.get(nameOf(line)) ?? [];
    if (Array.isArray(inside)) return [node, ...inside.flatMap((half) => this.nodesOf(half, depth + 1))];
    return [node, { ...node, depth: depth + 1, text: sourceOf({ ...inside, imported: undefined }), message: inside }];
  }
}
