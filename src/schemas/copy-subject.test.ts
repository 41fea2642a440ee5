import { expect, onTestFinished, test, vi } from 'vitest';
import { startFakeConfluent } from '../../test/live/schemas/fake-confluent.ts';
import { SubjectCopier } from './copy-subject.ts';
import { SchemaRegistry } from './registry.ts';

const SUBJECT = 'orders-value';

async function copierAndTarget() {
  const [source, target] = await Promise.all([startFakeConfluent({ firstId: 7 }), startFakeConfluent()]);
  onTestFinished(() => [source, target].forEach((each) => each[Symbol.dispose]()));
  source.register(SUBJECT, { schema: '"string"' });
  const end = new AbortController();
  const [from, to] = [source, target].map(({ url }) => new SchemaRegistry({ url }, end.signal));
  const rules = { rename: (subject) => subject, readOnly: false, checkResidency: async () => {} };
  const justBeforeRegistering = (act: () => unknown) =>
    vi.spyOn(to, 'register').mockImplementationOnce((...args) => {
      act();
      return SchemaRegistry.prototype.register.apply(to, args);
    });
  return { copier: new SubjectCopier(from, to, rules), target, end, justBeforeRegistering };
}

test('a schema keeps its id though another worker ends IMPORT mode just before it is registered', async () => {
  const { copier, target, justBeforeRegistering } = await copierAndTarget();
  justBeforeRegistering(() => target.modes.delete(SUBJECT));
  expect(await copier.copy(SUBJECT, true)).toMatchObject([{ target: { id: 7, version: 1 } }]);
  expect(target.modes.size).toBe(0);
});

test('a mirror that is told to end leaves no subject in IMPORT mode', async () => {
  const { copier, target, end, justBeforeRegistering } = await copierAndTarget();
  justBeforeRegistering(() => end.abort());
  await expect(copier.copy(SUBJECT, true)).rejects.toMatchObject({ name: 'AbortError' });
  expect(target.modes.size).toBe(0);
});
