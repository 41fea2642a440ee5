import type { Explanation } from '../../routes/explain.ts';
import { showPath } from '../../routes/route.ts';
import { connectOptions } from '../cluster-flags.ts';
import { type CommandDefinition, examples, outputOption } from '../command.ts';
import { configFromFlags, withMirrorFlags } from '../mirror-flags.ts';
import type { Terminal } from '../terminal.ts';

async function show(terminal: Terminal, { topic, rules, steps, routes, unreachable }: Explanation): Promise<void> {
  for (const { pattern, stayIn } of rules)
    terminal.print(`${topic} must stay in ${stayIn.join(' or ')}, by the rule '${pattern}'.`);
  if (rules.length > 0) terminal.print();
  const relevant = steps.filter(({ outcome }) => outcome !== 'not-selected' && outcome !== 'dropped');
  if (relevant.length === 0)
    terminal.print(`No mirror of this config copies ${topic}: no pattern under "topics" matches it.`);
  else {
    const rows = relevant.map(({ path, mirror, outcome, reason }) => [
      showPath(path),
      mirror,
      outcome.replace('-', ' '),
      reason,
    ]);
    await terminal.table(['Route', 'Mirror', 'Result', 'Why'], rows);
  }
  if (routes.length > 0) {
    terminal.print();
    await terminal.table(
      ['Route on record', 'Mirror', 'State'],
      routes.map(({ path, mirror, state }) => [path, mirror, state.replace('-', ' ')]),
    );
  }
  for (const { cluster, message } of unreachable) {
    terminal.note(`The rules and routes stored in ${cluster} are not shown. ${message}`, 'yellow');
  }
  if (unreachable.length > 0) terminal.note('With --offline, only the config is consulted.');
}

const explain: CommandDefinition = (command, cli) =>
  withMirrorFlags(command)
    .argument('<topic>', 'a topic, which need not exist yet')
    .option('--offline', 'go by the config alone, and ask no cluster')
    .addOption(outputOption())
    .addHelpText(
      'after',
      examples(
        'kferry explain orders',
        'kferry explain pii.customers --config kferry.yaml --offline',
        "kferry explain _schemas --from kafka-a:9092 --to kafka-b:9092 --topics '.*'",
      ),
    )
    .action(async (topic, flags) => {
      const [config, library] = await Promise.all([configFromFlags(flags), import('../../routes/explain.ts')]);
      const explanation = await library.explain(config, topic, { offline: flags.offline, ...connectOptions(cli) });
      if (flags.output === 'json') cli.terminal.json(explanation);
      else await show(cli.terminal, explanation);
      if (explanation.unreachable.length > 0) cli.endAs('failed');
    });

export default explain;
