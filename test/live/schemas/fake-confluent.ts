import { createServer } from 'node:http';

/**
 * A registry that follows Confluent's documented rules for modes and ids, since none that honours an id can be installed:
 * an id needs IMPORT and no id needs READWRITE, IMPORT needs an empty subject or force, and an id belongs to one schema.
 */
export async function startFakeConfluent({ firstId = 1, authorization = undefined as string | undefined } = {}) {
  const schemas = new Map<number, string>();
  const subjects = new Map<string, any[]>();
  const modes = new Map<string, string>();
  const state = { down: false };
  const contentOf = ({ schema, schemaType = 'AVRO', references = [] }) =>
    JSON.stringify([schema, schemaType, references]);
  const refuse = (status: number, message: string) => {
    throw Object.assign(new Error(message), { status });
  };

  function register(subject: string, body) {
    const mode = modes.get(subject) ?? 'READWRITE';
    if (mode !== (body.id ? 'IMPORT' : 'READWRITE')) refuse(422, `Subject ${subject} is in ${mode} mode`);
    for (const { subject: other, version } of body.references ?? []) {
      if (!subjects.get(other)?.some((each) => each.version === version))
        refuse(422, 'Invalid schema: no such reference');
    }
    const content = contentOf(body);
    if (body.id && (schemas.get(body.id) ?? content) !== content)
      refuse(422, `Overwrite new schema with id ${body.id} is not permitted.`);
    const id =
      body.id ?? [...schemas].find(([, each]) => each === content)?.[0] ?? Math.max(firstId - 1, ...schemas.keys()) + 1;
    const versions = subjects.get(subject) ?? [];
    schemas.set(id, content);
    if (!versions.some((each) => each.id === id)) {
      subjects.set(subject, [
        ...versions,
        { ...body, subject, id, version: body.version ?? (versions.at(-1)?.version ?? 0) + 1 },
      ]);
    }
    return { id };
  }

  function answer(method: string, url: URL, body) {
    const [, root, subject, , version] = url.pathname.split('/').map(decodeURIComponent);
    if (root === 'mode' && method === 'PUT') {
      if (subjects.has(subject) && body.mode === 'IMPORT' && !url.searchParams.has('force'))
        refuse(422, 'Cannot import since found existing subjects');
      return modes.set(subject, body.mode) && body;
    }
    if (root === 'mode') {
      const mode = subject
        ? (modes.get(subject) ?? refuse(404, 'Subject does not have subject-level mode'))
        : 'READWRITE';
      if (method === 'DELETE') modes.delete(subject);
      return { mode };
    }
    if (!subject) return [...subjects.keys()];
    if (method === 'POST' && url.pathname.endsWith('/versions')) return register(subject, body);
    const all = subjects.get(subject) ?? refuse(404, 'Subject not found');
    const shown = all.filter(({ deleted }) => !deleted || url.searchParams.get('deleted') === 'true');
    if (method === 'POST')
      return shown.find((each) => contentOf(each) === contentOf(body)) ?? refuse(404, 'Schema not found');
    if (!version) return shown.map((each) => each.version);
    const found = shown.find((each) => each.version === Number(version)) ?? refuse(404, 'Version not found');
    if (method === 'DELETE') found.deleted = true;
    return method === 'DELETE' ? found.version : found;
  }

  const server = createServer(async (request, response) => {
    const text = (await Array.fromAsync(request)).join('');
    try {
      if (state.down) refuse(503, 'Unavailable');
      if (authorization && request.headers.authorization !== authorization) refuse(401, 'Unauthorized');
      response.end(
        JSON.stringify(answer(request.method!, new URL(request.url!, 'http://registry'), text && JSON.parse(text))),
      );
    } catch (error) {
      response.writeHead(error.status ?? 500).end(JSON.stringify({ message: error.message }));
    }
  });
  await new Promise((resolve) => server.listen(0, '127.0.0.1', () => resolve(undefined)));
  const url = `http://127.0.0.1:${(server.address() as any).port}`;
  return { url, subjects, modes, state, register, [Symbol.dispose]: () => server.close().closeAllConnections() };
}
