import type { Log } from '../../model/log.ts';
import { formatBytes, formatCount, formatDuration, formatRate, plural } from '../../model/units.ts';
import type { Progress, Totals } from '../../moves/progress.ts';
import { oneLine, type Terminal } from '../terminal.ts';

const LOG_EVERY_MS = 10_000;
const BAR_WIDTH = 20;

export function progressLine(progress: Totals & Partial<Progress>): string {
  const { moves, bytes, bytesPerSecond, timeLeftMs, backingOff } = progress;
  const parts = [
    `${formatCount(moves.done)} of ${plural(moves.total, 'partition')} done`,
    moves.inFlight > 0 && `${formatCount(moves.inFlight)} moving`,
    bytes.copied + bytes.left > 0 && `${formatBytes(bytes.copied)} copied`,
    bytes.left > 0 && `${formatBytes(bytes.left)} left`,
    bytesPerSecond && formatRate(bytesPerSecond),
    timeLeftMs && `about ${formatDuration(Math.max(1000, timeLeftMs))} to go`,
    backingOff && 'backing off',
  ];
  return parts.filter(Boolean).join(', ');
}

function barOf({ moves, bytes }: Totals): string {
  const share = bytes.copied + bytes.left > 0 ? bytes.copied / (bytes.copied + bytes.left) : moves.done / moves.total;
  return '█'.repeat(Math.floor(share * BAR_WIDTH)).padEnd(BAR_WIDTH, '░');
}

/** Lines that are redrawn on a terminal; elsewhere a log line now and then. */
export async function progressView(terminal: Terminal, log: Log) {
  const live = await terminal.liveLines();
  let loggedAtMs = performance.now();
  return {
    show: (progress: Progress) => {
      const { bytes, bytesPerSecond, timeLeftMs, stalls } = progress;
      const lines = [`${barOf(progress)}  ${progressLine(progress)}`, ...stalls.map(({ text }) => `Stalled: ${text}`)];
      if (live) return live.update(lines.slice(0, 5).map(oneLine).join('\n'));
      if (performance.now() - loggedAtMs < LOG_EVERY_MS) return;
      loggedAtMs = performance.now();
      log.info(progressLine(progress), {
        copiedBytes: bytes.copied,
        leftBytes: bytes.left,
        bytesPerSecond,
        timeLeftMs,
      });
    },
    clear: () => live?.clear(),
  };
}
