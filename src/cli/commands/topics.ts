import { type CommandDefinition, examples } from '../command.ts';
import { type Script, standIn } from '../stand-ins/script.ts';
import { checkTopicsFlags, TOPICS_FLAGS, topicsAction } from '../stand-ins/topics-flags.ts';

const script: Script = {
  flags: TOPICS_FLAGS,
  check: ({ given, namesCluster }) => checkTopicsFlags(given, namesCluster),
  async run(session) {
    if (session.given.has('delete-config')) {
      session.warn(
        'delete-config option is no longer supported and deprecated since version 4.0. The config will be fully removed in future releases.',
      );
    }
    const { remove, ...actions } = await import('../stand-ins/topics.ts');
    using cluster = await session.connect();
    await { ...actions, delete: remove }[topicsAction(session.given)](session, cluster);
  },
  complain: (session, message) => session.print(`Error while executing topic command : ${message}`),
};

const topics: CommandDefinition = (command, cli) =>
  standIn(command, cli, script).addHelpText(
    'after',
    examples(
      'kferry topics --bootstrap-server localhost:9092 --create --topic orders --partitions 6 --replication-factor 3',
      "kferry topics --bootstrap-server localhost:9092 --describe --topic 'orders.*'",
      'kferry topics --bootstrap-server localhost:9092 --describe --under-replicated-partitions',
    ),
  );

export default topics;
