// A transactional or compacted source adds a run to the offset map every few records. As varints a run takes four bytes.

const MOST_BYTES_EACH = 8;
let scratch = Buffer.allocUnsafeSlow(4096);

/** Packs whole numbers of up to 2^52 either side of zero. Packers share one buffer, so finish one before the next. */
export class NumberPacker {
  #size = 0;

  constructor(count: number) {
    if (scratch.length < count * MOST_BYTES_EACH) scratch = Buffer.allocUnsafeSlow(2 * count * MOST_BYTES_EACH);
  }

  add(number: number): void {
    let rest = number < 0 ? -2 * number - 1 : 2 * number;
    for (; rest > 0x7f; rest = Math.floor(rest / 128)) scratch[this.#size++] = (rest % 128) + 0x80;
    scratch[this.#size++] = rest;
  }

  /** A view of the shared buffer. */
  finish(): Buffer {
    return scratch.subarray(0, this.#size);
  }
}

export function unpackNumbers(packed: Uint8Array): number[] {
  const numbers: number[] = [];
  let value = 0;
  let scale = 1;
  for (const byte of packed) {
    value += (byte & 0x7f) * scale;
    scale *= 128;
    if (byte > 0x7f) continue;
    numbers.push(value % 2 === 0 ? value / 2 : -(value + 1) / 2);
    value = 0;
    scale = 1;
  }
  return numbers;
}
