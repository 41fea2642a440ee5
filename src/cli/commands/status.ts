import { Option } from '@commander-js/extra-typings';
import type { Config } from '../../config/config.ts';
import type { ClusterStatus } from '../../moves/status.ts';
import type { FlowChoice, MirrorStatus } from '../../status/mirror-status.ts';
import { connectOptions, withAddressFlags } from '../cluster-flags.ts';
import { type Cli, type CommandDefinition, examples, outputOption } from '../command.ts';
import { withMirrorFlags } from '../mirror-flags.ts';
import { stateFileOption } from '../run-flags.ts';
import { type FollowFlags, follow } from '../status/follow.ts';
import { maxLagOption, mirrorsFromFlags, type SubjectFlags } from '../status/subject.ts';

interface StatusFlags extends SubjectFlags, FollowFlags {
  check?: boolean;
  all?: boolean;
  stateFile?: string;
}

async function ofMirrors(cli: Cli, flags: StatusFlags, { config, ...choice }: { config: Config } & FlowChoice) {
  const [{ Connections }, { StatusReader }, { showMirrorStatus }] = await Promise.all([
    import('../../status/connections.ts'),
    import('../../status/mirror-status.ts'),
    import('../status/mirror-view.ts'),
  ]);
  using connections = new Connections(connectOptions(cli));
  const reader = new StatusReader(config, connections, choice);
  const show = (found: MirrorStatus) => showMirrorStatus(cli.terminal, found, flags.all ?? false);
  const found = await follow(cli, { read: () => reader.read(), show }, flags);
  const unread = found?.flows.filter(({ state }) => state === 'unknown').length ?? 0;
  if (flags.check && found?.healthy === false && unread < found.flows.length) cli.endAs('different');
  else if (unread > 0) cli.endAs('failed');
}

async function ofCluster(cli: Cli, flags: StatusFlags) {
  const [{ clusterStatus }, { connectTo }, { showClusterStatus }] = await Promise.all([
    import('../../moves/status.ts'),
    import('../moves/connected.ts'),
    import('../moves/status-view.ts'),
  ]);
  using cluster = await connectTo(cli, flags);
  const read = () => clusterStatus(cluster, { stateFile: flags.stateFile, signal: cli.signal });
  const found = await follow(cli, { read, show: (each) => showClusterStatus(cli.terminal, each) }, flags);
  if (flags.check && found && needsAttention(found)) cli.endAs('different');
}

function needsAttention({ run, leftovers, problems }: ClusterStatus): boolean {
  return run?.state === 'interrupted' || [run?.stalls ?? [], leftovers, problems].some(({ length }) => length > 0);
}

const status: CommandDefinition = (command, cli) =>
  withAddressFlags(withMirrorFlags(command))
    .option('--check', 'exit 3 if something needs attention')
    .addOption(maxLagOption())
    .addOption(
      new Option('-w, --watch', 'refresh until Ctrl-C; with -o json, print a line each time').conflicts('check'),
    )
    .option('--all', 'list every topic, and not only the first 20 of each flow')
    .addOption(stateFileOption())
    .addOption(outputOption())
    .addHelpText(
      'after',
      examples(
        'kferry status --watch',
        'kferry status --from kafka-a:9092 --to kafka-b:9092',
        'kferry status --name standby --check --max-lag 30s',
        'kferry status --bootstrap-server localhost:9092',
      ),
    )
    .action(async (flags) => {
      const mirrors = await mirrorsFromFlags(flags, command);
      await (mirrors?.flows?.length ? ofMirrors(cli, flags, mirrors) : ofCluster(cli, flags));
    });

export default status;
