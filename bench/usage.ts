import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';

const TICKS_PER_SECOND = 100;

export interface Usage {
  atSeconds: number;
  /** User and system, of all threads. */
  cpuSeconds: number;
  /** Resident. Where there is no /proc, it is the size now. */
  peakMegabytes: number;
  megabytes: number;
}

/** What a running process has used so far. */
export function usageOf(pid: number): Usage {
  const atSeconds = performance.now() / 1000;
  if (process.platform !== 'linux') {
    const [rss, time] = execFileSync('ps', ['-o', 'rss=,time=', '-p', String(pid)], { encoding: 'utf8' })
      .trim()
      .split(/\s+/);
    const cpuSeconds = time!.split(':').reduce((sum, part) => sum * 60 + Number(part), 0);
    const megabytes = (Number(rss) * 1024) / 1e6;
    return { atSeconds, cpuSeconds, peakMegabytes: megabytes, megabytes };
  }
  const [user, system] = readFileSync(`/proc/${pid}/stat`, 'utf8').split(') ').at(-1)!.split(' ').slice(11, 13);
  const status = readFileSync(`/proc/${pid}/status`, 'utf8');
  const sizeOf = (field: string) => (Number(new RegExp(`${field}:\\s*(\\d+)`).exec(status)?.[1]) * 1024) / 1e6;
  const cpuSeconds = (Number(user) + Number(system)) / TICKS_PER_SECOND;
  return { atSeconds, cpuSeconds, peakMegabytes: sizeOf('VmHWM'), megabytes: sizeOf('VmRSS') };
}

/** The share of one core used between two readings, in percent. */
export function corePercent(from: Usage, to: Usage): number {
  return (100 * (to.cpuSeconds - from.cpuSeconds)) / (to.atSeconds - from.atSeconds);
}
