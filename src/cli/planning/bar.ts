const WIDTH = 12;
const EIGHTHS = ['', '▏', '▎', '▍', '▌', '▋', '▊', '▉'];

/** Anything above nothing shows. */
export function bar(value: number, fullScale: number): string {
  const eighths = value > 0 ? Math.max(1, Math.round((value / fullScale) * WIDTH * 8)) : 0;
  return '█'.repeat(Math.floor(eighths / 8)) + (EIGHTHS[eighths % 8] ?? '') || '·';
}
