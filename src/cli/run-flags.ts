import { type Command, Option, type OptionValues } from '@commander-js/extra-typings';
import { DEFAULT_THROTTLE } from '../balance/duration.ts';
import { formatRate, parseDurationMs } from '../model/units.ts';
import { parseThrottle, type Rate } from '../moves/rate.ts';
import { wholeNumber } from './whole-number.ts';

export interface RunFlags {
  throttle?: Rate;
  maxMoves?: number;
  patience?: number;
  stateFile?: string;
  output?: 'table' | 'json';
}

export function stateFileOption() {
  const help = "keep the run's state in this file, unfenced, where the cluster cannot hold it";
  return new Option('--state-file <file>', help).env('KFERRY_STATE_FILE');
}

const parseLimit = wholeNumber('Give a whole number from 1 to 9999.', { least: 1, most: 9999 });

/** The flags of every command that runs a plan. */
export function withRunFlags<A extends unknown[], O extends OptionValues, G extends OptionValues>(
  command: Command<A, O, G>,
) {
  const throttle = `what each broker may send and receive for moves, or "off" (default: ${formatRate(DEFAULT_THROTTLE)})`;
  const maxMoves = 'the most moves at a time to or from one broker (default: 5, or 500 small ones)';
  const patience = 'how long a move waits for a broker that is down (default: 1m)';
  return command
    .addOption(new Option('--throttle <rate>', throttle).argParser(parseThrottle).env('KFERRY_THROTTLE'))
    .addOption(new Option('--max-moves <count>', maxMoves).argParser(parseLimit).env('KFERRY_MAX_MOVES'))
    .addOption(new Option('--patience <time>', patience).argParser(parseDurationMs).env('KFERRY_PATIENCE'))
    .addOption(stateFileOption());
}
