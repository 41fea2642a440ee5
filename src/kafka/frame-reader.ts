import { Frame } from './frames.ts';

const SCRATCH_BYTES = 16 * 1024;

/** A frame's length that cannot be right. Its bytes often show which other protocol the peer speaks. */
export class BadLength extends RangeError {
  readonly sizeBytes: number;

  constructor(sizeBytes: number) {
    super(`a length of ${sizeBytes} bytes`);
    this.sizeBytes = sizeBytes;
  }
}

/**
 * Cuts a socket's bytes into length-prefixed frames, through the socket's `onread` option.
 * Small frames arrive in a scratch buffer, many to a read; the body of a large one is read straight into its frame.
 */
export class FrameReader {
  readonly #scratch = Buffer.allocUnsafeSlow(SCRATCH_BYTES);
  readonly #open: (sizeBytes: number) => Frame;
  readonly #deliver: (frame: Frame) => void;
  #size = 0;
  #sizeBytesSeen = 0;
  #frame: Frame | undefined;
  #filled = 0;

  /** `open` throws to refuse a size. */
  constructor(open: (sizeBytes: number) => Frame, deliver: (frame: Frame) => void) {
    this.#open = open;
    this.#deliver = deliver;
  }

  /** What has yet to arrive of the frame under way. */
  get missingBytes(): number {
    return this.#frame ? this.#frame.bytes.length - this.#filled : 0;
  }

  /** Where the next read should go. */
  space(): Buffer {
    const frame = this.#frame;
    return frame && frame.bytes.length - this.#filled > SCRATCH_BYTES
      ? frame.bytes.subarray(this.#filled)
      : this.#scratch;
  }

  /** `length` bytes were read into `space`. */
  took(length: number, space: Uint8Array): void {
    if (space !== this.#scratch) return this.#advance(length);
    for (let at = 0; at < length;) {
      if (this.#frame) {
        const copied = this.#scratch.copy(this.#frame.bytes, this.#filled, at, length);
        at += copied;
        this.#advance(copied);
      } else {
        this.#size = this.#size * 256 + this.#scratch.readUInt8(at++);
        if (++this.#sizeBytesSeen === 4) this.#frame = this.#open(this.#size);
      }
    }
  }

  #advance(length: number): void {
    const frame = this.#frame;
    this.#filled += length;
    if (this.#filled !== frame?.bytes.length) return;
    this.#frame = undefined;
    this.#size = this.#sizeBytesSeen = this.#filled = 0;
    this.#deliver(frame);
  }
}
