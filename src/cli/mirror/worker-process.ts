// One of the further workers of `kferry mirror --workers N`. It copies until it is told to stop, or its parent is gone.
import { mirror } from '../../failover/mirror.ts';
import { sleep, systemClock } from '../../model/clock.ts';
import { KferryError, present } from '../../model/errors.ts';
import type { Log, LogFields } from '../../model/log.ts';
import { flowsFromFlags } from '../mirror-flags.ts';
import { keepHeapSmall } from './heap.ts';
import type { WorkerMessage, WorkerFlags } from './workers.ts';

const RETRY_MS = 2000;

keepHeapSmall();
const flags = JSON.parse(present(process.argv[2])) as WorkerFlags;
const stop = new AbortController();
for (const event of ['SIGINT', 'SIGTERM', 'disconnect']) process.on(event, () => stop.abort());

const post = (message: WorkerMessage) => process.send?.(message, () => {});
const at = (level: keyof Log) => (message: string, fields?: LogFields) => post({ kind: 'log', level, message, fields });
const log = { debug: at('debug'), info: at('info'), warn: at('warn'), error: at('error') };
const options = { ...(await flowsFromFlags(flags)), region: flags.region, log, signal: stop.signal };

let reported: string | undefined;
while (!stop.signal.aborted) {
  try {
    await mirror({ ...options, onProgress: (flows) => post({ kind: 'progress', flows }) });
  } catch (error) {
    if (!(error instanceof KferryError)) throw error;
    await sleep(systemClock, RETRY_MS, stop.signal).catch(() => {});
    // By now a parent that met the same failure has reported it, and stopped us.
    if (!stop.signal.aborted && error.message !== reported)
      log.error(`Cannot start; retrying. ${error.message} ${error.remedy}`);
    reported = error.message;
  }
}
if (process.connected) process.disconnect?.();
