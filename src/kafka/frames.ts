/** Below this a fresh buffer is as cheap as a pooled one. */
const SMALLEST_POOLED_BYTES = 32 * 1024;
const MOST_IDLE_BYTES = 32 * 2 ** 20;

/** Oldest first. Reusing buffers triples a relay's throughput per CPU: fresh ones cost page faults and collections. */
const idle: Buffer[] = [];
let idleBytes = 0;

function take(sizeBytes: number): Buffer {
  const capacity = roundUp(sizeBytes);
  const index = idle.findLastIndex((buffer) => buffer.length >= sizeBytes && buffer.length <= capacity * 2);
  const [buffer] = index < 0 ? [] : idle.splice(index, 1);
  idleBytes -= buffer?.length ?? 0;
  // What fits nothing that is asked for makes room for the new one.
  if (!buffer) shrinkTo(Math.max(MOST_IDLE_BYTES / 4, idleBytes - capacity));
  return buffer ?? Buffer.allocUnsafeSlow(capacity);
}

function give(buffer: Buffer): void {
  idle.push(buffer);
  idleBytes += buffer.length;
  shrinkTo(MOST_IDLE_BYTES);
}

/** Frees them now: the collector would leave them for seconds. */
function shrinkTo(sizeBytes: number): void {
  while (idleBytes > sizeBytes) {
    const { buffer } = idle.shift()!;
    idleBytes -= buffer.byteLength;
    (buffer as ArrayBuffer).transfer(0);
  }
}

/** To one of four sizes per power of two, so that near sizes share buffers. */
function roundUp(sizeBytes: number): number {
  const step = 2 ** (Math.floor(Math.log2(sizeBytes)) - 2);
  return Math.ceil(sizeBytes / step) * step;
}

/** The bytes of one response. */
export class Frame {
  readonly bytes: Buffer;
  #pooled: Buffer | undefined;

  constructor(sizeBytes: number, pooled: boolean) {
    this.#pooled = pooled && sizeBytes >= SMALLEST_POOLED_BYTES ? take(sizeBytes) : undefined;
    this.bytes = this.#pooled?.subarray(0, sizeBytes) ?? Buffer.allocUnsafe(sizeBytes);
  }

  /** Lets the bytes be overwritten: nothing may still point into them. A frame that is never released is just collected. */
  release(): void {
    if (this.#pooled) give(this.#pooled);
    this.#pooled = undefined;
  }
}
