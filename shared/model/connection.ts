import { z } from 'zod';
import type { Failure } from './errors.ts';
import type { Vocabulary } from './vocabulary.ts';

const filePath = z.string().min(1).max(4096);

const word = z.string().min(1).max(512);
const address = z.string().trim().min(1).max(2048);

/** Says where a secret is, and never what it is. */
export const secretSourceSchema = z.discriminatedUnion('kind', [
  z.object({ kind: z.literal('env'), name: z.string().min(1).max(256) }),
  z.object({ kind: z.literal('file'), path: filePath }),
  z.object({ kind: z.literal('command'), command: z.string().min(1).max(4096) }),
  /** Inside another client's settings file, where it was when the connection was imported. */
  z.object({ kind: z.literal('imported'), path: filePath }),
  /** In the OS keychain, or in memory where there is none. */
  z.object({ kind: z.literal('held') }),
]);
export type SecretSource = z.infer<typeof secretSourceSchema>;

export const MECHANISMS = ['plain', 'scram-sha-256', 'scram-sha-512'] as const;

const loginSchema = z.discriminatedUnion('kind', [
  z.object({
    kind: z.literal('password'),
    /** Empty only until it has been taken from the URL. */
    username: z.string().max(512),
    password: secretSourceSchema.optional(),
    mechanism: z.enum(MECHANISMS).optional(),
  }),
  z.object({ kind: z.literal('nkey'), seed: secretSourceSchema }),
  z.object({ kind: z.literal('creds'), contents: secretSourceSchema }),
  /** The client credentials grant. It takes the issuer, whose token endpoint is then discovered, or that endpoint. */
  z.object({
    kind: z.literal('oauth2'),
    issuerUrl: address.optional(),
    tokenUrl: address.optional(),
    clientId: word,
    clientSecret: secretSourceSchema,
    audience: address.optional(),
    scope: address.optional(),
  }),
  /** For Amazon MSK. With neither a profile nor an access key, the credentials come from the environment. */
  z.object({
    kind: z.literal('aws-iam'),
    /** By default the one in the brokers' names. */
    region: z
      .string()
      .regex(/^[a-z]+(-[a-z]+)+-\d+$/, 'An AWS region is written as eu-west-1')
      .optional(),
    profile: word.optional(),
    accessKeyId: word.optional(),
    secretAccessKey: secretSourceSchema.optional(),
    sessionToken: secretSourceSchema.optional(),
    /** Assumed with those credentials. */
    roleArn: address
      .regex(/^arn:[\w-]+:iam::\d+:role\//, 'A role is written as arn:aws:iam::ACCOUNT:role/NAME')
      .optional(),
    roleSessionName: word.optional(),
    externalId: address.optional(),
  }),
]);

/** As RFC 7628 allows them. */
const saslExtensionsSchema = z
  .record(z.string(), z.string().max(2048))
  .refine(
    (given) =>
      Object.entries(given).every(([name, value]) => /^(?!auth$)[A-Za-z]+$/.test(name) && /^[ -~]+$/.test(value)),
    'A SASL extension has a name of letters alone, other than auth, and a value in ASCII',
  );

const tlsSchema = z.object({
  /** PEM, or a trust store. */
  caFile: filePath.optional(),
  trustStorePassword: secretSourceSchema.optional(),
  certFile: filePath.optional(),
  /** PEM, or a key store. */
  keyFile: filePath.optional(),
  keyStorePassword: secretSourceSchema.optional(),
  keyPassphrase: secretSourceSchema.optional(),
  keyAlias: word.optional(),
  skipHostnameCheck: z.boolean().optional(),
  allowInsecure: z.boolean().optional(),
});
export type TlsSettings = z.infer<typeof tlsSchema>;

const tunnelServer = {
  host: z.string().trim().min(1, 'A tunnel needs a host').max(255),
  port: z.number().int().min(1).max(65535),
  username: word.optional(),
  password: secretSourceSchema.optional(),
};
const tunnelSchema = z.discriminatedUnion('kind', [
  z.object({ kind: z.literal('socks5'), ...tunnelServer }),
  /** With neither a key nor a password it asks the SSH agent. */
  z.object({
    kind: z.literal('ssh'),
    ...tunnelServer,
    keyFile: filePath.optional(),
    passphrase: secretSourceSchema.optional(),
    knownHostsFile: filePath.optional(),
    /** The only host key that is accepted, whatever known_hosts says. */
    fingerprint: z
      .string()
      .trim()
      .regex(/^SHA256:[\w+/]{43}=?$/, 'A fingerprint is SHA256: and 43 characters, as ssh-keygen -l prints it')
      .optional(),
  }),
]);

/** Where a schema registry's bearer token comes from. */
const registryBearerSchema = z.discriminatedUnion('kind', [
  /** The one with which the connection signs in to the brokers. */
  z.object({ kind: z.literal('shared') }),
  z.object({ kind: z.literal('token'), token: secretSourceSchema }),
  z.object({
    kind: z.literal('oauth2'),
    tokenUrl: address,
    clientId: word,
    clientSecret: secretSourceSchema,
    scope: address.optional(),
  }),
]);
const confluentId = z.string().regex(/^[ -~]{1,512}$/, "A registry's cluster and identity pool are ids such as lsrc-1");

export const CONNECTION_COLOURS = ['grey', 'red', 'amber', 'green', 'blue', 'purple'] as const;

export const profileSchema = z.object({
  name: z.string().trim().min(1, 'A connection needs a name').max(300),
  url: z.string().trim().min(1, 'A connection needs a URL').max(2048),
  adminUrl: address.optional(),
  /** Which of their advertised addresses the brokers are to give. */
  listenerName: word.optional(),
  /** A connection has a token or a login, not both. */
  token: secretSourceSchema.optional(),
  login: loginSchema.optional(),
  /** Sent with a token to Kafka, such as Confluent Cloud's `logicalCluster` and `identityPoolId`. */
  saslExtensions: saslExtensionsSchema.optional(),
  schemaRegistry: z
    .object({
      /** Or several, between commas, that stand in for each other. */
      url: address,
      username: word.optional(),
      password: secretSourceSchema.optional(),
      /** Instead of a user. */
      bearer: registryBearerSchema.optional(),
      /** Confluent Cloud wants these with a token. The pool is by default that of the SASL extensions, for a shared one. */
      logicalCluster: confluentId.optional(),
      identityPoolId: confluentId.optional(),
      /** Instead of the connection's. */
      tls: tlsSchema.optional(),
    })
    .optional(),
  tls: tlsSchema.optional(),
  /** Carries every connection. */
  tunnel: tunnelSchema.optional(),
  /** Namespaces typed by the operator, for a role that may not list them. */
  namespaces: z.array(z.string().trim().min(1).max(512)).max(1000).default([]),
  readOnly: z.boolean().default(true),
  /** Also allows writes that the broker's makers do not support, such as editing a library's tables. */
  allowUnsupportedWrites: z.boolean().optional(),
  /** Shown wherever the connection is, such as `production`. */
  label: z.string().trim().min(1).max(24).optional(),
  colour: z.enum(CONNECTION_COLOURS).optional(),
  /** Caps every scan on this connection. */
  maxMessagesPerSecond: z.number().int().positive().optional(),
});
export type Profile = z.infer<typeof profileSchema>;

export interface ConnectionSummary extends Profile {
  /** False for the sandbox and for a URL given on the command line, which last until exit. */
  saved: boolean;
}

export interface ConnectionListing {
  connections: ConnectionSummary[];
  /** By name, a count that rises when another process changes the address or the login. Watches must then start again. */
  editsElsewhere: Record<string, number>;
}

export interface ImportedConnection {
  profile: Profile;
  /** What was left out, and where its secrets come from. */
  notes: string[];
}

export interface ConnectionExport {
  /** The format's version. */
  weirConnections: number;
  connections: Profile[];
}

export type LoginKind = 'token' | NonNullable<Profile['login']>['kind'];

export function loginKindOf({ token, login }: Pick<Profile, 'token' | 'login'>): LoginKind | undefined {
  return token ? 'token' : login?.kind;
}

/** A kind of broker, and which of a profile's optional fields mean something to it. */
export interface BrokerKind {
  /** Such as `Pulsar`. */
  title: string;
  schemes: string[];
  exampleUrl: string;
  /** `mechanism` is that of a password login. */
  fields: (
    | 'adminUrl'
    | 'listenerName'
    | 'jetStream'
    | 'namespaces'
    | 'schemaRegistry'
    | 'mechanism'
    | 'saslExtensions'
    | 'allowUnsupportedWrites'
  )[];
  logins: LoginKind[];
  vocabulary: Vocabulary;
}

export interface ServerInfo {
  /** Such as `Pulsar`. */
  product: string;
  version: string;
}

export type ConnectionStatus =
  | { state: 'online'; server: ServerInfo }
  /** Weir keeps trying, unless that cannot help. */
  | { state: 'offline'; failure: Failure };

export interface TestStep {
  name: string;
  /** A `warning` limits what Weir can show; after a `failed` step the rest are `skipped`. */
  outcome: 'passed' | 'warning' | 'failed' | 'skipped';
  detail: string;
  failure?: Failure;
}

export type SandboxEvent = { progress: string } | { connection: string; topic: string; url: string; adminUrl: string };
