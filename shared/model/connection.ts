import { z } from 'zod';
import type { Failure } from './errors.ts';

const filePath = z.string().min(1).max(4096);

/** Says where a secret is, and never what it is. */
const secretReferenceSchema = z.discriminatedUnion('kind', [
  z.object({ kind: z.literal('env'), name: z.string().min(1).max(256) }),
  z.object({ kind: z.literal('file'), path: filePath }),
  z.object({ kind: z.literal('command'), command: z.string().min(1).max(4096) }),
]);
/** `held` means the OS keychain, or memory where there is none. */
export const secretSourceSchema = z.discriminatedUnion('kind', [
  ...secretReferenceSchema.options,
  z.object({ kind: z.literal('held') }),
]);
export type SecretSource = z.infer<typeof secretSourceSchema>;

export const CONNECTION_COLOURS = ['grey', 'red', 'amber', 'green', 'blue', 'purple'] as const;

export const profileSchema = z.object({
  name: z.string().trim().min(1, 'A connection needs a name').max(300),
  url: z.string().trim().min(1, 'A connection needs a URL').max(2048),
  adminUrl: z.string().trim().min(1).max(2048).optional(),
  token: secretSourceSchema.optional(),
  schemaRegistry: z
    .object({
      url: z.string().trim().min(1).max(2048),
      username: z.string().min(1).max(512).optional(),
      password: secretReferenceSchema.optional(),
    })
    .optional(),
  tls: z.object({ caFile: filePath.optional(), allowInsecure: z.boolean().optional() }).optional(),
  /** Namespaces typed by the operator, for a role that may not list them. */
  namespaces: z.array(z.string().trim().min(1).max(512)).max(1000).default([]),
  readOnly: z.boolean().default(true),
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

/** A kind of broker, and which of a profile's optional fields mean something to it. */
export interface BrokerKind {
  schemes: string[];
  exampleUrl: string;
  fields: ('adminUrl' | 'token' | 'namespaces' | 'schemaRegistry')[];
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
