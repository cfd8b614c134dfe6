import type { Job } from '../../../shared/model/change.ts';
import { loginKindOf } from '../../../shared/model/connection.ts';
import type { ConnectionSummary } from '../../../shared/model/connection.ts';
import { sourcesOf } from '../../../shared/model/secrets.ts';
import type { Settings } from '../../../shared/model/settings.ts';
import { addressOnly, connectionName } from '../../log/fields.ts';

// Each function names what it takes and spreads nothing, so that a new field stays out until someone adds it here.

function addressOf(url: string | undefined): string | undefined {
  return url === undefined ? undefined : addressOnly(url);
}

export function settingsShape({ theme, timeZone, notify }: Settings): object {
  return { theme, timeZone, notify };
}

function tlsShape(tls: ConnectionSummary['tls']): object | undefined {
  return (
    tls && {
      hasCaFile: tls.caFile !== undefined,
      hasClientCertificate: (tls.certFile ?? tls.keyFile) !== undefined,
      skipHostnameCheck: tls.skipHostnameCheck === true,
      allowInsecure: tls.allowInsecure === true,
    }
  );
}

/** Where it connects and how, without any user, path, variable or command. */
export function connectionShape(connection: ConnectionSummary): object {
  const { login, tls, tunnel } = connection;
  return {
    name: connectionName(connection.name),
    saved: connection.saved,
    address: addressOf(connection.url),
    adminAddress: addressOf(connection.adminUrl),
    registryAddress: addressOf(connection.schemaRegistry?.url),
    listenerName: connection.listenerName,
    signIn: loginKindOf(connection) ?? 'none',
    mechanism: login?.kind === 'password' ? login.mechanism : undefined,
    issuerAddress: login?.kind === 'oauth2' ? addressOf(login.tokenUrl ?? login.issuerUrl) : undefined,
    aws:
      login?.kind === 'aws-iam'
        ? { region: login.region, hasProfile: login.profile !== undefined, hasRole: login.roleArn !== undefined }
        : undefined,
    saslExtensionNames: connection.saslExtensions && Object.keys(connection.saslExtensions),
    secretSources: Object.fromEntries([...sourcesOf(connection)].map(([slot, { kind }]) => [slot, kind])),
    tls: tlsShape(tls),
    registryBearer: connection.schemaRegistry?.bearer?.kind,
    registryTls: tlsShape(connection.schemaRegistry?.tls),
    tunnel: tunnel && { kind: tunnel.kind, host: addressOnly(tunnel.host), port: tunnel.port },
    typedNamespaces: connection.namespaces.length,
    readOnly: connection.readOnly,
    allowUnsupportedWrites: connection.allowUnsupportedWrites === true,
    maxMessagesPerSecond: connection.maxMessagesPerSecond,
  };
}

/** A job's title, note, result and errors can all quote a message, and the `topic` of a request is its subject. */
export function jobShape(job: Job): object {
  return {
    action: job.action,
    connection: connectionName(job.connection),
    state: job.state,
    startedAt: new Date(job.startedAt).toISOString(),
    endedAt: job.endedAt === null ? null : new Date(job.endedAt).toISOString(),
    total: job.total,
    counts: job.counts,
    errorCode: job.failure?.code,
    itemErrorCodes: [...new Set(job.problems.flatMap(({ error }) => error?.code ?? []))],
  };
}
