import { type CommandDefinition, examples } from '../command.ts';
import { Misuse } from '../stand-ins/arguments.ts';
import { type Script, standIn } from '../stand-ins/script.ts';

const SCOPES = ['topic', 'all-topic-partitions', 'path-to-json-file'];

const script: Script = {
  flags: {
    '--election-type <type>': '"preferred", or "unclean", which can lose records, for partitions with no leader',
    '--all-topic-partitions': 'every partition that needs it',
    '--topic <name>': 'one partition of this topic',
    '--partition <number>': 'which partition of --topic',
    '--path-to-json-file <file>': 'the partitions in {"partitions":[{"topic":"orders","partition":0}]}',
    '--admin.config <file>': 'the older name of --command-config',
  },
  check({ given, namesCluster }) {
    const missing = [!namesCluster && 'bootstrap-server', !given.has('election-type') && 'election-type'].filter(
      Boolean,
    );
    if (missing.length > 0) throw new Misuse(`Missing required option(s): ${missing.join(', ')}`);
    if (SCOPES.filter((name) => given.has(name)).length !== 1) {
      throw new Misuse(`One and only one of the following options is required: ${SCOPES.join(', ')}`);
    }
    if (given.has('topic') && !given.has('partition')) throw new Misuse('Missing required option(s): partition');
    if (given.has('partition') && !given.has('topic')) {
      throw new Misuse('Option partition is only allowed if topic is used');
    }
    given.forbid('admin.config', ['command-config']);
  },
  run: async (session) => (await import('../stand-ins/election.ts')).elect(session),
  complain: (session, message) => session.warn(message),
};

const leaderElection: CommandDefinition = (command, cli) =>
  standIn(command, cli, script).addHelpText(
    'after',
    examples(
      'kferry leader-election --bootstrap-server localhost:9092 --election-type preferred --all-topic-partitions',
      'kferry leader-election --bootstrap-server localhost:9092 --election-type preferred --topic orders --partition 0',
    ),
  );

export default leaderElection;
