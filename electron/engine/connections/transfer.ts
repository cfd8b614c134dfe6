import { writeFile } from 'node:fs/promises';
import { resolve } from 'node:path';
import { z } from 'zod';
import { describeInFile, validate } from '../../../shared/input/validate.ts';
import { profileSchema } from '../../../shared/model/connection.ts';
import type { ConnectionExport, ImportedConnection, Profile } from '../../../shared/model/connection.ts';
import { messageOf, WeirError } from '../../../shared/model/errors.ts';
import { heldSlots, mapSecrets, SECRET_NAMES, sourcesOf } from '../../../shared/model/secrets.ts';
import { expandHome } from '../../net/user-files.ts';
import { parseClientFile } from './import/client-file.ts';
import { ImportedSettings, parseJsonObject } from './import/found.ts';
import { readSettingsFile } from './import/settings-file.ts';

const VERSION = 1;
const exportSchema = z.object({ connections: z.array(profileSchema).min(1).max(1000) });

/**
 * Replaces secret commands with secrets that must be typed again. On export, a command may contain its secret. On
 * import, a command from somebody else's file must not run unseen.
 */
function withoutCommands(profile: Profile): Profile {
  return mapSecrets(profile, (source) => (source.kind === 'command' ? { kind: 'held' } : source));
}

export async function exportConnections(
  saved: Profile[],
  { names = [], file }: { names?: string[] | undefined; file?: string | undefined },
): Promise<ConnectionExport> {
  const unknown = names.find((name) => !saved.some((profile) => profile.name === name));
  if (unknown !== undefined) throw new WeirError('CONNECTION_NOT_FOUND', `No saved connection is named "${unknown}".`);
  const chosen = saved.filter(({ name }) => names.length === 0 || names.includes(name));
  if (chosen.length === 0) throw new WeirError('CONNECTION_NOT_FOUND', 'There are no saved connections to export.');
  const exported = { weirConnections: VERSION, connections: chosen.map(withoutCommands) };
  if (file === undefined) return exported;
  await writeFile(expandHome(file), `${JSON.stringify(exported, null, 2)}\n`).catch((error: unknown) => {
    throw new WeirError('INVALID_INPUT', `Cannot write ${file}: ${messageOf(error)}`);
  });
  return exported;
}

function checked<T>(found: ImportedSettings, schema: z.ZodType<T>, value: unknown): T {
  const { data, invalid } = validate(schema, value);
  if (!invalid) return data;
  throw found.refuse(describeInFile(invalid[0]!));
}

function fromExport(found: ImportedSettings, json: Record<string, unknown>): Profile[] {
  if (json.weirConnections !== VERSION) throw found.refuse('it was exported by another version of Weir');
  return checked(found, exportSchema, json).connections.map((profile) => ({
    ...withoutCommands(profile),
    url: found.plainUrl(profile.url),
  }));
}

function awsNotes({ profile, accessKeyId, roleArn }: Extract<Profile['login'], { kind: 'aws-iam' }>): string[] {
  const notes: string[] = [];
  if (profile) notes.push(`It signs in with the AWS profile "${profile}".`);
  else if (!accessKeyId) notes.push("The AWS credentials come from the environment, or AWS's default profile.");
  if (roleArn) notes.push(`It assumes the role ${roleArn}.`);
  return notes;
}

/** What an operator would want to know before trusting a file: which secrets it sends, and what it does not verify. */
function notesOn(profile: Profile): string[] {
  const places = [...sourcesOf(profile)].flatMap(([slot, source]) => {
    if (source.kind === 'env') return [{ slot, place: `$${source.name}` }];
    return 'path' in source ? [{ slot, place: source.path }] : [];
  });
  const notes = [...Map.groupBy(places, ({ place }) => place)].map(([place, secrets]) => {
    const names = new Intl.ListFormat('en-GB').format(secrets.map(({ slot }) => SECRET_NAMES[slot]));
    const [verb, subject] = secrets.length > 1 ? ['are', 'they are'] : ['is', 'it is'];
    return `The ${names} ${verb} read from ${place}${place.startsWith('$') ? '' : ` when ${subject} needed`}.`;
  });
  for (const slot of heldSlots(profile)) notes.push(`Its ${SECRET_NAMES[slot]} must be given again.`);
  if (profile.tls?.allowInsecure) notes.push('As the file says, any certificate is accepted.');
  else if (profile.tls?.skipHostnameCheck)
    notes.push("As the file says, the name on the server's certificate is not checked.");
  if (profile.schemaRegistry?.bearer?.kind === 'shared')
    notes.push("As the file says, the schema registry is sent the connection's token.");
  const ofRegistry = profile.schemaRegistry?.tls;
  if (ofRegistry?.allowInsecure ?? ofRegistry?.skipHostnameCheck)
    notes.push("As the file says, the schema registry's certificate is not fully verified.");
  if (profile.login?.kind === 'aws-iam') notes.push(...awsNotes(profile.login));
  if (!profile.readOnly) notes.push('As the file says, writes are allowed.');
  if (profile.allowUnsupportedWrites) notes.push('As the file says, unsupported writes are allowed.');
  return notes;
}

/** Reads a file and saves nothing. `servers` stands in for the hosts of its URL, which Kafka's files often lack. */
export async function readConnections(given: string, servers: string | undefined): Promise<ImportedConnection[]> {
  const file = resolve(expandHome(given));
  const text = await readSettingsFile(file);
  const json = parseJsonObject(text);
  if (json && 'weirConnections' in json) {
    return fromExport(new ImportedSettings(file), json).map((profile) => ({ profile, notes: notesOn(profile) }));
  }
  const { profile: parsed, found } = await parseClientFile(file, text);
  if (servers)
    parsed.url = found.plainUrl(parsed.url.replace(/(?<=:\/\/).*/s, () => servers.replace(/^[\w+]+:\/\//, '')));
  if (parsed.url.endsWith('://')) found.notes.push('The file names no servers: add them to the URL.');
  const profile = checked(found, profileSchema, parsed);
  return [{ profile, notes: [...found.notes, ...notesOn(profile)] }];
}
