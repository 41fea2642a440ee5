import { type FlowProgress, totalsOf } from '../../mirror/progress.ts';
import type { MirrorResult } from '../../mirror/run.ts';
import type { Log } from '../../model/log.ts';
import { formatBytes, formatCount, formatDuration, formatRate, plural } from '../../model/units.ts';
import { oneLine, type Terminal } from '../terminal.ts';

const LOG_EVERY_MS = 30_000;
/** Rates are taken over this many of the last samples, which come a second apart. */
const SAMPLES = 6;
const BAR_WIDTH = 20;

interface Sample {
  atMs: number;
  flows: FlowProgress[];
}

/** Lines that are redrawn on a terminal; elsewhere a log line now and then. */
export async function progressView(terminal: Terminal, log: Log) {
  const live = await terminal.liveLines();
  const samples: Sample[] = [];
  let loggedAtMs = performance.now();
  return {
    show: (flows: FlowProgress[]) => {
      const now = { atMs: performance.now(), flows };
      if (samples.push(now) > SAMPLES) samples.shift();
      const lines = flows.map((_, index) => progressLine(samples[0] ?? now, now, index, live !== undefined));
      if (live) return live.update(lines.map(oneLine).join('\n'));
      if (now.atMs - loggedAtMs < LOG_EVERY_MS) return;
      loggedAtMs = now.atMs;
      for (const line of lines) log.info(line);
    },
    clear: () => live?.clear(),
  };
}

function progressLine(then: Sample, now: Sample, index: number, withBar: boolean): string {
  const [before, flow] = [then.flows[index], now.flows[index]];
  if (!before || !flow) return '';
  const name = `${flow.source} -> ${flow.target}`;
  if (flow.state === 'starting') return `${name}  starting${flow.fault ? `: ${flow.fault}` : ''}`;
  const [was, is] = [totalsOf(before), totalsOf(flow)];
  const seconds = Math.max(1, (now.atMs - then.atMs) / 1000);
  const recordsPerSecond = Math.max(0, is.records - was.records) / seconds;
  // Until the source's ends are known the lag seems to grow, and the copy rate is the better guess.
  const gainPerSecond = was.lagRecords > 0 ? (was.lagRecords - is.lagRecords) / seconds : recordsPerSecond;
  const filled = Math.floor((BAR_WIDTH * (is.records + 1)) / (is.records + is.lagRecords + 1));
  const left = gainPerSecond > 0 ? `, ${formatDuration((1000 * is.lagRecords) / gainPerSecond)} left` : '';
  const parts = [
    name,
    withBar && `${'█'.repeat(filled)}${'░'.repeat(BAR_WIDTH - filled)}`,
    `${plural(is.records, 'record')} copied`,
    `${formatCount(recordsPerSecond)}/s, ${formatRate(Math.max(0, flow.sentBytes - before.sentBytes) / seconds)}`,
    is.lagRecords > 0 ? `${formatCount(is.lagRecords)} behind${left}` : !flow.fault && 'caught up',
    flow.stopped.length > 0 && `${formatCount(flow.stopped.length)} stopped`,
    flow.fault && 'retrying',
  ];
  return parts.filter(Boolean).join('  ');
}

export function showResult(terminal: Terminal, { flows, stopped }: MirrorResult, output: 'table' | 'json'): void {
  if (output === 'json') return terminal.json({ flows, stopped });
  for (const flow of flows.filter(({ state }) => state === 'running')) {
    const { records, bytes } = totalsOf(flow);
    const topics = plural(flow.topics.length, 'topic');
    terminal.print(
      `Copied ${plural(records, 'record')} (${formatBytes(bytes)}) of ${topics} from ${flow.source} to ${flow.target}.`,
    );
  }
  for (const { flow, message, remedy } of stopped) {
    terminal.note(`error: ${flows.length > 1 ? `${flow}: ` : ''}${message}`, 'red');
    terminal.note(remedy);
  }
}
