import type { Chore, ChoreContext } from '../mirror/chore.ts';
import { type MirrorOptions, type MirrorResult, runMirror } from '../mirror/run.ts';
import type { ReturnWatch } from './alarm.ts';
import type { GroupSync } from './groups/sync.ts';

const SYNC_EVERY_MS = 2000;
const LONGEST_PAUSE_MS = 15_000;
const WATCH_EVERY_MS = 2000;

/** Runs one worker of a mirror, with group sync and the alarm. Their code is loaded only by a mirror that needs it. */
export async function mirror(options: MirrorOptions): Promise<MirrorResult> {
  using opened = new DisposableStack();
  const syncGroups = (context: ChoreContext) =>
    context.flow.mirror.groups.length > 0 ? syncChore(context, options, opened) : undefined;
  return await runMirror({ ...options, chores: [syncGroups, alarmChore, ...(options.chores ?? [])] });
}

function syncChore(context: ChoreContext, options: MirrorOptions, opened: DisposableStack): Chore {
  let sync: GroupSync | undefined;
  const { clock } = context.target.runtime;
  const run = async (signal: AbortSignal) => {
    const startedMs = clock.nowMs();
    const [{ GroupSync }, { Atlas }] = await Promise.all([import('./groups/sync.ts'), import('./map/atlas.ts')]);
    signal.throwIfAborted();
    sync ??= new GroupSync(context, opened.use(new Atlas(options)));
    await sync.run(signal);
    // With very many groups, half of the time is left to the copy loop alone.
    chore.everyMs = Math.min(LONGEST_PAUSE_MS, Math.max(SYNC_EVERY_MS, clock.nowMs() - startedMs));
  };
  const chore = { activity: 'translating groups', everyMs: SYNC_EVERY_MS, beforeExit: true, run: oneAtATime(run) };
  return chore;
}

function alarmChore(context: ChoreContext): Chore {
  let watch: ReturnWatch | undefined;
  const run = async (signal: AbortSignal) => {
    if (!watch && context.links().every(({ held }) => held !== 'failed-over')) return;
    watch ??= new (await import('./alarm.ts')).ReturnWatch(context);
    await watch.run(signal);
  };
  return {
    activity: 'watching the failed-over source',
    everyMs: WATCH_EVERY_MS,
    beforeExit: true,
    run: oneAtATime(run),
  };
}

/** The run before exit can come while a regular one is under way. */
function oneAtATime(run: Chore['run']): Chore['run'] {
  let queue: Promise<unknown> = Promise.resolve();
  return (signal) => {
    const done = queue.then(() => run(signal));
    queue = done.catch(() => {});
    return done;
  };
}
