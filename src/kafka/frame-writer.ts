import type { Socket } from 'node:net';
import { Frame } from './frames.ts';

/** Node's TLS holds two copies of a write, and each connection keeps the buffer of the second for the next one. */
const TLS_SLICE_BYTES = 256 * 1024;

/** Writes the pieces of requests in order. Those of one turn of the event loop leave together. */
export class FrameWriter {
  readonly #socket: Socket;
  readonly #pieces: Buffer[] = [];
  #queuedBytes = 0;
  #busy = false;

  constructor(socket: Socket) {
    this.#socket = socket;
  }

  write(piece: Buffer): void {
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
    this.#busy = this.#queuedBytes > 0 && !this.#socket.destroyed;
    if (!this.#busy) return;
    const slice = new Frame(Math.min(TLS_SLICE_BYTES, this.#queuedBytes), true);
    this.#moveInto(slice.bytes);
    this.#socket.write(slice.bytes, () => {
      slice.release();
      this.#writeSlice();
    });
  };

  #moveInto(bytes: Buffer): void {
    const pieces = this.#pieces;
    let whole = 0;
    for (let filled = 0; filled < bytes.length;) {
      const piece = pieces[whole]!;
      const copied = piece.copy(bytes, filled);
      filled += copied;
      if (copied === piece.length) whole++;
      else pieces[whole] = piece.subarray(copied);
    }
    pieces.splice(0, whole);
    this.#queuedBytes -= bytes.length;
  }
}
