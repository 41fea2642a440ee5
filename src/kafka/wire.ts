// Kafka's flexible encoding (KIP-482) for Fetch and Produce. The library's reader and writer copy
// payloads and make a bigint of every offset, which the copy loop cannot afford.

const TWO_32 = 2 ** 32;
/** A smaller payload is cheaper to copy than to hand to the socket as a piece of its own. */
const SPLICE_BYTES = 2048;
const CHUNK_BYTES = 16 * 1024;

/** Reads past the end throw a `RangeError`. */
export class WireReader {
  readonly #bytes: Buffer;
  #at = 0;

  constructor(bytes: Buffer) {
    this.#bytes = bytes;
  }

  /** Returns where the skipped bytes begin. */
  skip(length: number): number {
    const at = this.#at;
    if (length > this.#bytes.length - at) throw new RangeError('The response ends early.');
    this.#at += length;
    return at;
  }

  boolean(): boolean {
    return this.#bytes.readUInt8(this.skip(1)) !== 0;
  }

  int16(): number {
    return this.#bytes.readInt16BE(this.skip(2));
  }

  int32(): number {
    return this.#bytes.readInt32BE(this.skip(4));
  }

  int64(): number {
    return this.int32() * TWO_32 + (this.int32() >>> 0);
  }

  varint(): number {
    for (let value = 0, scale = 1; scale < TWO_32; scale *= 128) {
      const byte = this.#bytes.readUInt8(this.skip(1));
      value += (byte & 0x7f) * scale;
      if (byte < 0x80) return value;
    }
    throw new RangeError('A varint is too long.');
  }

  /** The length of a compact array, string or byte string. Null counts as empty. */
  length(): number {
    return Math.max(0, this.varint() - 1);
  }

  bytes(length = this.length()): Buffer {
    return this.#bytes.subarray(this.skip(length), this.#at);
  }

  rest(): Buffer {
    return this.#bytes.subarray(this.#at);
  }

  string(): string {
    const length = this.length();
    return length === 0 ? '' : this.#bytes.toString('utf8', this.skip(length), this.#at);
  }

  topicId(): string {
    return this.#bytes.toString('base64url', this.skip(16), this.#at);
  }

  /** Passes over a structure's tagged fields, and returns the one with the wanted tag. */
  tags(wanted = -1): WireReader | undefined {
    let found: WireReader | undefined;
    for (let count = this.varint(); count > 0; count--) {
      if (this.varint() === wanted) found = new WireReader(this.bytes(this.varint()));
      else this.skip(this.varint());
    }
    return found;
  }
}

let chunk = Buffer.allocUnsafeSlow(CHUNK_BYTES);
let used = 0;

/** Writers take turns on one shared chunk, so finish one before starting the next. */
export class WireWriter {
  readonly #pieces: Buffer[] = [];
  #start = used;

  int8(value: number): this {
    this.#reserve(1);
    chunk[used++] = value;
    return this;
  }

  int16(value: number): this {
    this.#reserve(2);
    used = chunk.writeInt16BE(value, used);
    return this;
  }

  int32(value: number): this {
    this.#reserve(4);
    used = chunk.writeInt32BE(value, used);
    return this;
  }

  int64(value: number): this {
    return this.int32(Math.floor(value / TWO_32)).int32(value | 0);
  }

  /** The length of a compact array, string or byte string; -1 for null. */
  length(length: number): this {
    let rest = length + 1;
    for (; rest > 0x7f; rest >>>= 7) this.int8(rest | 0x80);
    return this.int8(rest);
  }

  /** Topic names are ASCII. */
  topicName(name: string): this {
    this.length(name.length).#reserve(name.length);
    used += chunk.write(name, used, 'latin1');
    return this;
  }

  topicId(id: string): this {
    this.#reserve(16);
    chunk.write(id, used, 16, 'base64url');
    used += 16;
    return this;
  }

  /** A large payload is not copied, so it must stay as it is until the request is answered. */
  bytes(payload: Buffer): this {
    this.length(payload.length);
    if (payload.length >= SPLICE_BYTES) {
      this.#cut().push(payload);
    } else {
      this.#reserve(payload.length);
      chunk.set(payload, used);
      used += payload.length;
    }
    return this;
  }

  noTags(): this {
    return this.int8(0);
  }

  finish(): Buffer[] {
    return this.#cut();
  }

  #cut(): Buffer[] {
    if (used > this.#start) this.#pieces.push(chunk.subarray(this.#start, used));
    this.#start = used;
    return this.#pieces;
  }

  #reserve(length: number): void {
    if (used + length <= chunk.length) return;
    this.#cut();
    chunk = Buffer.allocUnsafeSlow(CHUNK_BYTES);
    used = this.#start = 0;
  }
}

/** Requests list partitions under their topics. */
export function byTopic<Item extends { topic: { id: string } }>(items: readonly Item[]): [Item, ...Item[]][] {
  const groups = new Map<string, [Item, ...Item[]]>();
  for (const item of items) {
    const group = groups.get(item.topic.id);
    if (group) group.push(item);
    else groups.set(item.topic.id, [item]);
  }
  return [...groups.values()];
}
