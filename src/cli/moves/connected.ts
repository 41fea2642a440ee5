import { connect } from '../../config/connect.ts';
import type { Cluster } from '../../kafka/cluster.ts';
import { refusal } from '../../model/errors.ts';
import { type ClusterFlags, clusterFromFlags } from '../cluster-flags.ts';
import type { Cli } from '../command.ts';

/** The cluster that the flags name. The caller closes it. */
export async function connectTo(cli: Cli, flags: ClusterFlags): Promise<Cluster> {
  const log = { warn: (message: string) => cli.terminal.note(message, 'yellow') };
  return connect(await clusterFromFlags(flags), { signal: cli.signal, log });
}

/** Asks, and refuses unless the answer is yes. */
export async function insistOnYes({ terminal, signal }: Cli, question: string): Promise<void> {
  if (terminal.interactive && (await terminal.confirm(question, signal))) return;
  signal.throwIfAborted();
  throw refusal({
    code: 'NOT_APPROVED',
    message: `${terminal.interactive ? 'That was not approved' : 'There is no terminal to ask on'}, so nothing was changed.`,
    remedy: 'Add --yes to go ahead without being asked.',
  });
}
