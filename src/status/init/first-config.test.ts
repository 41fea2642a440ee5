import { expect, test } from 'vitest';
import { parseConfig } from '../../config/parse.ts';
import { firstConfigText } from './first-config.ts';

test('a first config reads back as it was meant, whatever its names hold', () => {
  const sketch = {
    bootstrap: '[::1]:9092',
    id: '-12e4',
    properties: "it's #1.properties",
    encrypted: true,
    brokers: 1,
  };
  const odd = { ...sketch, racks: ['a\nmirrors: ${X}'], topics: ['a.b'] };
  const clusters = [
    { ...odd, name: '123' },
    { ...odd, name: 'null', bootstrap: 'b:1', id: '1e5' },
  ];
  const read = (wishes: object, edit = (text: string) => text) =>
    parseConfig(edit(firstConfigText(clusters, wishes)), '/etc/kferry.yaml', {});
  const { clusters: parsed, mirrors } = read({ topics: ['a{1,2}\\.b', '007'] });
  expect(parsed.get('123')).toMatchObject({ id: '-12e4', properties: "/etc/it's #1.properties", requireTls: true });
  expect(mirrors[0]?.topics.map(({ source }) => source)).toEqual(['a{1,2}\\.b', '007']);
  expect(read({}).mirrors).toEqual([]);
  const uncommented = read({}, (text) =>
    text.replace(/^# (?=mirrors:|residency:| )/gm, '').replaceAll('# region', 'region'),
  );
  expect([uncommented.mirrors[0]?.topics[0]?.source, uncommented.residency.length]).toEqual(['a\\.b', 1]);
});
