import { setTimeout as delay } from 'node:timers/promises';
import { type History, judge, type Violation } from '../sim/judge/checkers.ts';
import { Dice } from '../sim/world/dice.ts';
import { type Context, LANES, type Lane } from './faults.ts';
import { Lateness } from './lateness.ts';
import { type Killable, setStage } from './stage.ts';
import { isWeekOld, STEADY_TOPICS, startTraffic } from './traffic.ts';

const ROUND_MS = 90_000;
const WORKERS = 2;
const DEDICATED_CONTROLLER = 1001;

export interface StormOptions {
  seconds: number;
  seed: number;
  /** Each costs a JVM. */
  killable?: Killable;
  /** Faults to leave out. */
  without?: RegExp;
  say?: (line: string) => void;
}

export interface StormReport {
  /** How many of each kind were injected. */
  faults: Record<string, number>;
  /** How often every fault was mended and the lag came back to zero. */
  rounds: number;
  records: number;
  /** Source records that the cleaner removed during the run. */
  compacted: number;
  /** Repeats that fall under the published exception. */
  excepted: number;
  violations: Violation[];
}

/** Injects overlapping faults in rounds, waits for the mirror to catch up after each round, and judges every record. */
export async function storm(options: StormOptions): Promise<StormReport> {
  const { seconds, seed, killable = { source: [3], target: [3, DEDICATED_CONTROLLER] }, say = () => {} } = options;
  await using stage = await setStage(killable);
  const lateness = new Lateness(stage.target.proxy, isWeekOld);
  const stopTraffic = await startTraffic(stage, lateness);
  const supervisor = setInterval(() => stage.fleet.topUp(WORKERS), 1000);
  using _ = { [Symbol.dispose]: () => clearInterval(supervisor) };
  const allCaughtUp = () => Promise.all(STEADY_TOPICS.map(stage.caughtUp));
  await allCaughtUp();

  const dice = new Dice(seed);
  const report: StormReport = { faults: {}, rounds: 0, records: 0, compacted: 0, excepted: 0, violations: [] };
  const histories: History[] = [];
  const lanes = LANES.map((lane) => {
    const context: Context = { ...stage, lateness, dice: dice.fork() };
    return { lane, context, turns: turnsOf(lane, dice.fork(), options.without) };
  });
  const rage = async ({ lane, context, turns }: (typeof lanes)[0], untilMs: number) => {
    while (performance.now() < untilMs) {
      const name = turns.next().value;
      if (name === undefined) return;
      const result = await lane[name]!(context).catch((error: Error) => {
        report.violations.push({ check: 'unfinished fault', detail: `${name}: ${error.message}` });
        return false as const;
      });
      if (result !== false) {
        report.faults[name] = (report.faults[name] ?? 0) + 1;
        histories.push(...(result ?? []));
        say(name);
      }
      await delay(result === false ? 100 : context.dice.spread(500, 5000));
    }
  };

  const endMs = performance.now() + seconds * 1000;
  try {
    while (performance.now() < endMs) {
      const untilMs = Math.min(endMs, performance.now() + ROUND_MS);
      await Promise.all(lanes.map((lane) => rage(lane, untilMs)));
      await allCaughtUp();
      say(`Round ${++report.rounds} has healed, and the lag is back to zero.`);
    }
    const steady = await stopTraffic();
    histories.push(...steady.histories);
    [report.excepted, report.compacted] = [steady.excepted, steady.compacted];
  } catch (error) {
    report.violations.push({ check: 'lag', detail: (error as Error).message });
  }
  const alarms = stage.fleet.lines.filter(
    ({ topic = '', msg }) => STEADY_TOPICS.includes(topic) && /recover/.test(msg),
  );
  report.records = histories.reduce((sum, { target }) => sum + target.length, 0);
  report.violations.push(...histories.flatMap(judge), ...stage.fleet.crashes);
  report.violations.push(...alarms.map(({ msg }) => ({ check: 'false alarm', detail: msg })));
  if (report.violations.length > 0) for (const line of stage.fleet.lines.slice(-200)) say(JSON.stringify(line));
  return report;
}

/** Every fault of a lane comes once, in an order that the seed picks, before any comes again. */
function* turnsOf(lane: Lane, dice: Dice, without?: RegExp): Generator<string, undefined> {
  const names = Object.keys(lane).filter((name) => !without?.test(name));
  while (names.length > 0) yield* dice.shuffled(names);
}
