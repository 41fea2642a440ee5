import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';

const TICKS_PER_SECOND = 100;

export interface Usage {
  atSeconds: number;
  /** User and system, of all threads. */
  cpuSeconds: number;
  /** Resident. Where there is no /proc, it is the size now. */
  peakMegabytes: number;
}

/** What a running process has used so far. */
export function usageOf(pid: number): Usage {
  const atSeconds = performance.now() / 1000;
  if (process.platform !== 'linux') {
    const [rss, time] = execFileSync('ps', ['-o', 'rss=,time=', '-p', String(pid)], { encoding: 'utf8' })
      .trim()
      .split(/\s+/);
    const cpuSeconds = time!.split(':').reduce((sum, part) => sum * 60 + Number(part), 0);
    return { atSeconds, cpuSeconds, peakMegabytes: (Number(rss) * 1024) / 1e6 };
  }
  const [user, system] = readFileSync(`/proc/${pid}/stat`, 'utf8').split(') ').at(-1)!.split(' ').slice(11, 13);
  const peak = /VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))?.[1];
  const cpuSeconds = (Number(user) + Number(system)) / TICKS_PER_SECOND;
  return { atSeconds, cpuSeconds, peakMegabytes: (Number(peak) * 1024) / 1e6 };
}

/** The share of one core used between two readings, in percent. */
export function corePercent(from: Usage, to: Usage): number {
  return (100 * (to.cpuSeconds - from.cpuSeconds)) / (to.atSeconds - from.atSeconds);
}
