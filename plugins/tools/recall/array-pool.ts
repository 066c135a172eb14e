/** Segments differ a little in size, and a buffer should serve for the next one too. */
const HEADROOM = 1.25;

/** A pool of zeroed arrays. A search releases them after each segment, so its memory does not grow with the chat. */
export class ArrayPool {
  private readonly buffers: ArrayBuffer[] = [];
  private lent = 0;

  floats(length: number): Float32Array {
    return new Float32Array(this.lend(length), 0, length).fill(0);
  }

  copyOf(values: Float32Array): Float32Array {
    const copy = new Float32Array(this.lend(values.length), 0, values.length);
    copy.set(values);
    return copy;
  }

  integers(length: number): Uint32Array {
    return new Uint32Array(this.lend(length), 0, length).fill(0);
  }

  releaseAll(): void {
    this.lent = 0;
  }

  private lend(length: number): ArrayBuffer {
    const bytes = length * Float32Array.BYTES_PER_ELEMENT;
    const at = this.lent++;
    const kept = this.buffers[at];
    if (kept && kept.byteLength >= bytes) return kept;
    return (this.buffers[at] = new ArrayBuffer(Math.ceil(bytes * HEADROOM)));
  }
}
