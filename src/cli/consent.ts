import { refusal } from '../model/errors.ts';
import type { Cli } from './command.ts';

/** Returns if the change that was just shown may go ahead. A "no" is a refusal, so that a script does not go on. */
export async function requireConsent(
  { terminal, signal }: Cli,
  yes: boolean | undefined,
  question: string,
): Promise<void> {
  if (yes || (terminal.interactive && (await terminal.confirm(question, signal)))) return;
  signal.throwIfAborted();
  throw refusal({
    code: 'NOT_APPROVED',
    message: `${terminal.interactive ? 'The plan was not approved' : 'There is no terminal to ask on'}, so nothing was changed.`,
    remedy: 'Add --yes to go ahead, or --dry-run only to see the plan.',
  });
}
