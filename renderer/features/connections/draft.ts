import type { InputOf } from '../../../shared/contract/api.ts';
import type { BrokerKind, ConnectionSummary, SecretSource } from '../../../shared/model/connection.ts';
import { WeirError } from '../../../shared/model/errors.ts';

/** The connection form's fields, as typed. */
export interface Fields {
  name: string;
  url: string;
  adminUrl: string;
  tokenKind: Exclude<SecretSource['kind'], 'imported'> | 'none';
  /** The token itself, or the variable, file or command that gives it. */
  token: string;
  registryUrl: string;
  registryUser: string;
  passwordKind: 'env' | 'file' | 'command';
  /** The variable, file or command that gives the registry's password. */
  password: string;
  caFile: string;
  allowInsecure: boolean;
  namespaces: string;
  readRate: string;
  readOnly: boolean;
  label: string;
  colour: NonNullable<ConnectionSummary['colour']> | 'none';
}

function describeSource(source: SecretSource | undefined): string {
  if (source?.kind === 'env') return source.name;
  if (source?.kind === 'file') return source.path;
  return source?.kind === 'command' ? source.command : '';
}

export function toFields(existing: ConnectionSummary | undefined): Fields {
  return {
    name: existing?.name ?? '',
    url: existing?.url ?? '',
    adminUrl: existing?.adminUrl ?? '',
    tokenKind: (existing?.token?.kind ?? 'none') as Fields['tokenKind'],
    token: describeSource(existing?.token),
    registryUrl: existing?.schemaRegistry?.url ?? '',
    registryUser: existing?.schemaRegistry?.username ?? '',
    passwordKind: (existing?.schemaRegistry?.password?.kind ?? 'env') as Fields['passwordKind'],
    password: describeSource(existing?.schemaRegistry?.password),
    caFile: existing?.tls?.caFile ?? '',
    allowInsecure: existing?.tls?.allowInsecure ?? false,
    namespaces: existing?.namespaces.join(', ') ?? '',
    readRate: existing?.maxMessagesPerSecond?.toString() ?? '',
    label: existing?.label ?? '',
    colour: existing?.colour ?? 'none',
    readOnly: existing?.readOnly ?? true,
  };
}

function toSource(kind: Fields['tokenKind'], text: string): SecretSource | undefined {
  if (kind === 'none') return undefined;
  if (kind === 'held') return { kind };
  if (text === '') throw new WeirError('INVALID_INPUT', 'Say where the token comes from, or choose no authentication');
  return toReference(kind, text);
}

function toReference(kind: Fields['passwordKind'], text: string): Exclude<SecretSource, { kind: 'held' }> {
  if (kind === 'env') return { kind, name: text };
  return kind === 'file' ? { kind, path: text } : { kind, command: text };
}

function toRegistry({
  registryUrl,
  registryUser,
  passwordKind,
  password,
}: Fields): ConnectionSummary['schemaRegistry'] {
  if (registryUrl.trim() === '') return undefined;
  const username = registryUser.trim() || undefined;
  const source = username && password.trim() ? toReference(passwordKind, password.trim()) : undefined;
  return { url: registryUrl, username, password: source };
}

/** What the broker of this URL has use for. Until the URL names one, what the first has. */
export function usefulFields(url: string, kinds: BrokerKind[]): BrokerKind['fields'] {
  const scheme = url.trim().split(':')[0]!.toLowerCase();
  return (kinds.find(({ schemes }) => schemes.includes(scheme)) ?? kinds[0])?.fields ?? [];
}

/** Empties the fields that the form does not show. */
export function onlyUseful(fields: Fields, useful: BrokerKind['fields']): Fields {
  return {
    ...fields,
    ...(!useful.includes('adminUrl') && { adminUrl: '' }),
    ...(!useful.includes('namespaces') && { namespaces: '' }),
    ...(!useful.includes('schemaRegistry') && { registryUrl: '' }),
  };
}

function toRate(text: string): number | undefined {
  const digits = text.replace(/[\s,_]/g, '');
  if (digits === '') return undefined;
  if (/^[1-9]\d{0,11}$/.test(digits)) return Number(digits);
  throw new WeirError('INVALID_INPUT', `The read rate must be a whole number above zero, not "${text}"`);
}

export function toDraft(fields: Fields, existing: ConnectionSummary | undefined): InputOf<'connections.save'> {
  const { url, tokenKind, allowInsecure } = fields;
  if (url.trim() === '') throw new WeirError('INVALID_INPUT', 'A connection needs the URL of a broker');
  const token = fields.token.trim();
  const caFile = fields.caFile.trim() || undefined;
  return {
    profile: {
      name: fields.name.trim() || (URL.parse(url)?.host ?? '') || url,
      url,
      adminUrl: fields.adminUrl.trim() || undefined,
      token: toSource(tokenKind, token),
      schemaRegistry: toRegistry(fields),
      tls: caFile !== undefined || allowInsecure ? { caFile, allowInsecure } : undefined,
      namespaces: fields.namespaces.split(/[\s,]+/).filter(Boolean),
      label: fields.label.trim() || undefined,
      colour: fields.colour === 'none' ? undefined : fields.colour,
      readOnly: fields.readOnly,
      maxMessagesPerSecond: toRate(fields.readRate),
    },
    secrets: tokenKind === 'held' && token !== '' ? { token } : undefined,
    replaces: existing?.name,
  };
}
