import { fork } from 'node:child_process';
import { existsSync, statSync } from 'node:fs';
import { extname } from 'node:path';
import { flowsOf } from '../../config/flows.ts';
import { mirror } from '../../failover/mirror.ts';
import { combineProgress, type FlowProgress } from '../../mirror/progress.ts';
import type { MirrorOptions, MirrorResult } from '../../mirror/run.ts';
import { onAbort } from '../../model/abort.ts';
import { KferryError, usageError } from '../../model/errors.ts';
import type { Log, LogFields } from '../../model/log.ts';
import type { MirrorFlags } from '../mirror-flags.ts';
import { keepHeapSmall } from './heap.ts';

export interface WorkerFlags extends MirrorFlags {
  workers: number;
  region?: string;
  untilCaughtUp?: boolean;
}

export type WorkerMessage =
  { kind: 'log'; level: keyof Log; message: string; fields?: LogFields } | { kind: 'progress'; flows: FlowProgress[] };

/** A config holds compiled patterns, which cannot cross to another process, so each reads the flags for itself. */
function startWorker(flags: WorkerFlags, onMessage: (message: WorkerMessage) => void) {
  const entry = new URL(`./worker-process${extname(import.meta.url)}`, import.meta.url);
  const child = fork(entry, [JSON.stringify(flags)]).on('message', onMessage);
  const exited = new Promise<void>((resolve, reject) => {
    child.on('error', reject).on('exit', (code, signal) => {
      if (child.killed) return resolve();
      const message = `A worker (pid ${child.pid}) ended unasked, with ${signal ?? `exit code ${code}`}.`;
      reject(
        new KferryError({ code: 'WORKER_DIED', message, remedy: 'Start the mirror again: it goes on where it was.' }),
      );
    });
  });
  return { exited, stop: () => child.killed || child.kill() };
}

/** Each worker opens the files for itself, and all but the first would find a pipe empty. */
function refusePipes(flags: WorkerFlags, { config, flows = flowsOf(config) }: MirrorOptions): void {
  const files = [flags.config, ...flows.flatMap(({ source, target }) => [source.properties, target.properties])];
  const pipe = files.find((file) => file && existsSync(file) && statSync(file).isFIFO());
  if (pipe === undefined) return;
  const message = `${pipe} is a pipe, which only one of ${flags.workers} workers could read.`;
  throw usageError({ code: 'BAD_ARGUMENTS', message, remedy: 'Give a file, or leave out --workers.' });
}

/** Runs one worker here and the rest as child processes. They share the work as workers on other machines would. */
export async function runWorkers(flags: WorkerFlags, options: MirrorOptions & { log: Log }): Promise<MirrorResult> {
  const { region, untilCaughtUp } = flags;
  if (flags.workers > 1) refusePipes(flags, options);
  keepHeapSmall();
  const others: FlowProgress[][] = [];
  const failure = new AbortController();
  const children = Array.from({ length: flags.workers - 1 }, (_, index) =>
    startWorker(flags, (message) => {
      if (message.kind === 'progress') others[index] = message.flows;
      else options.log[message.level](message.message, { ...message.fields, worker: index + 2 });
    }),
  );
  for (const { exited } of children) exited.catch((error: unknown) => failure.abort(error));
  const signal = AbortSignal.any([failure.signal, ...(options.signal ? [options.signal] : [])]);
  const stopChildren = () => children.forEach((child) => child.stop());
  onAbort(signal, stopChildren);

  const onProgress = (own: FlowProgress[]) => options.onProgress?.(combineProgress([own, ...others]));
  const result = await mirror({ ...options, region, untilCaughtUp, signal, onProgress }).finally(stopChildren);
  await Promise.all(children.map((child) => child.exited));
  return { ...result, flows: combineProgress([result.flows, ...others]) };
}
