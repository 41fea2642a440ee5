// A transactional source adds a run to the map for each transaction. As varints a run takes about three bytes.

let scratch = new Uint8Array(4096);
const MOST_BYTES_EACH = 8;

/** Whole numbers of up to 2^52 either side of zero. */
export function packNumbers(numbers: readonly number[]): Uint8Array {
  if (scratch.length < numbers.length * MOST_BYTES_EACH) scratch = new Uint8Array(numbers.length * MOST_BYTES_EACH);
  let size = 0;
  for (const number of numbers) {
    let rest = number < 0 ? -2 * number - 1 : 2 * number;
    for (; rest > 0x7f; rest = Math.floor(rest / 128)) scratch[size++] = (rest % 128) + 0x80;
    scratch[size++] = rest;
  }
  return scratch.slice(0, size);
}

export function unpackNumbers(bytes: Uint8Array): number[] {
  const numbers: number[] = [];
  let value = 0;
  let scale = 1;
  for (const byte of bytes) {
    value += (byte & 0x7f) * scale;
    scale *= 128;
    if (byte > 0x7f) continue;
    numbers.push(value % 2 === 0 ? value / 2 : -(value + 1) / 2);
    value = 0;
    scale = 1;
  }
  return numbers;
}
