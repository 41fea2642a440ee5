import type { Socket } from 'node:net';
import { Frame } from './frames.ts';

/** Node's TLS copies a write twice and keeps the second buffer. At this size all of them stay in the processor's cache. */
const TLS_SLICE_BYTES = 128 * 1024;

/** Writes the pieces of requests in order. Those of one turn of the event loop leave together. */
export class FrameWriter {
  readonly #socket: Socket;
  readonly #pieces: Uint8Array[] = [];
  #queuedBytes = 0;
  #busy = false;
  /** Reused while the slices are full. */
  #slice: Frame | undefined;

  constructor(socket: Socket) {
    this.#socket = socket;
  }

  write(piece: Uint8Array): void {
    this.#pieces.push(piece);
    this.#queuedBytes += piece.length;
    if (this.#busy) return;
    this.#busy = true;
    process.nextTick('encrypted' in this.#socket ? this.#writeSlice : this.#writeAll);
  }

  readonly #writeAll = () => {
    this.#busy = false;
    this.#queuedBytes = 0;
    this.#socket.cork();
    for (const piece of this.#pieces.splice(0)) this.#socket.write(piece);
    this.#socket.uncork();
  };

  readonly #writeSlice = () => {
    const sizeBytes = this.#socket.destroyed ? 0 : Math.min(TLS_SLICE_BYTES, this.#queuedBytes);
    if (this.#slice?.bytes.length !== sizeBytes) {
      this.#slice?.release();
      this.#slice = sizeBytes > 0 ? new Frame(sizeBytes, true) : undefined;
    }
    this.#busy = sizeBytes > 0;
    if (!this.#slice) return;
    this.#moveInto(this.#slice.bytes);
    this.#socket.write(this.#slice.bytes, this.#writeSlice);
  };

  #moveInto(bytes: Buffer): void {
    const pieces = this.#pieces;
    let whole = 0;
    for (let filled = 0; filled < bytes.length;) {
      let piece = pieces[whole]!;
      const room = bytes.length - filled;
      if (piece.length > room) [piece, pieces[whole]] = [piece.subarray(0, room), piece.subarray(room)];
      else whole++;
      bytes.set(piece, filled);
      filled += piece.length;
    }
    pieces.splice(0, whole);
    this.#queuedBytes -= bytes.length;
  }
}
