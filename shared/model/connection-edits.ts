import type { Profile } from './connection.ts';

const FIELD_NAMES: Record<keyof Profile, string> = {
  name: 'name',
  url: 'URL',
  adminUrl: 'admin URL',
  listenerName: 'listener',
  token: 'token',
  login: 'login',
  saslExtensions: 'SASL extensions',
  schemaRegistry: 'schema registry',
  tls: 'TLS settings',
  tunnel: 'tunnel',
  namespaces: 'namespaces',
  readOnly: 'read-only setting',
  allowUnsupportedWrites: 'setting for unsupported writes',
  label: 'label',
  colour: 'colour',
  maxMessagesPerSecond: 'rate limit',
};

/** Both profiles have been through `profileSchema`, which puts the keys of nested objects in one order. */
export function changedFields(before: Profile, after: Profile): (keyof Profile)[] {
  const fields = Object.keys(FIELD_NAMES) as (keyof Profile)[];
  return fields.filter((field) => JSON.stringify(before[field]) !== JSON.stringify(after[field]));
}

/** The fields that decide which broker answers, and to whom. */
export const ENDPOINT_FIELDS = [
  'url',
  'adminUrl',
  'listenerName',
  'token',
  'login',
  'saslExtensions',
  'tls',
  'tunnel',
  'schemaRegistry',
] as const;

/** As in `URL and read-only setting`. */
export function describeFields(fields: (keyof Profile)[]): string {
  return new Intl.ListFormat('en-GB').format(fields.map((field) => FIELD_NAMES[field]));
}

/** `base`, with the fields that an edit changed. */
export function withEdits(base: Profile, edit: { from: Profile; to: Profile }): Profile {
  const edited = changedFields(edit.from, edit.to).map((field) => [field, edit.to[field]]);
  return { ...base, ...Object.fromEntries(edited) };
}
