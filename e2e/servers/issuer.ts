// An OAuth2 issuer for the client credentials grant, by oidc-provider. Its tokens are JWTs whose subject is the client.

import { createSecretKey, generateKeyPairSync } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import Provider from 'oidc-provider';
import { LOOPBACK } from '../../electron/sandbox/ports.ts';

export const AUDIENCE = 'urn:cluster';
const MOUNT = '/realm';
const CLIENTS = ['admin', 'viewer'];

export interface IssuerOptions {
  /** Of the clients `admin` and `viewer`. */
  secret: string;
  /** Signs with HS256 and this key, and not with a key of its own that it publishes at `/jwks`. */
  signingKey?: Buffer;
  /** Takes the secret only in the Authorization header, where the library takes it in the form too. */
  basic?: boolean;
}

export interface Issuer extends AsyncDisposable {
  url: string;
  /** The form of each request that got a token. */
  grants: Record<string, unknown>[];
  /** Of the next tokens, in turn. After them a token lasts an hour. */
  lifetimesSeconds: number[];
  down: boolean;
}

export async function startIssuer({ secret, signingKey, basic = false }: IssuerOptions): Promise<Issuer> {
  const server = createServer();
  await once(server.listen(0, LOOPBACK), 'listening');
  const issuer: Issuer = {
    url: `http://${LOOPBACK}:${(server.address() as AddressInfo).port}${MOUNT}`,
    grants: [],
    lifetimesSeconds: [],
    down: false,
    async [Symbol.asyncDispose]() {
      server.closeAllConnections();
      await server[Symbol.asyncDispose]();
    },
  };
  const sign = signingKey ? ({ alg: 'HS256', key: createSecretKey(signingKey) } as const) : ({ alg: 'RS256' } as const);
  const provider = new Provider(issuer.url, {
    clients: CLIENTS.map((id) => ({
      client_id: id,
      client_secret: secret,
      grant_types: ['client_credentials'],
      redirect_uris: [],
      response_types: [],
    })),
    jwks: { keys: [generateKeyPairSync('rsa', { modulusLength: 2048 }).privateKey.export({ format: 'jwk' })] },
    ttl: { ClientCredentials: () => issuer.lifetimesSeconds.shift() ?? 3600 },
    features: {
      devInteractions: { enabled: false },
      clientCredentials: { enabled: true },
      resourceIndicators: {
        defaultResource: () => AUDIENCE,
        getResourceServerInfo: () => ({ scope: 'read write', accessTokenFormat: 'jwt', jwt: { sign } }),
      },
    },
  });
  provider.on('grant.success', ({ oidc }) => issuer.grants.push({ ...oidc.body }));
  const serve = provider.callback();
  server.on('request', (request, response) => {
    const { url = '', method, headers } = request;
    if (issuer.down) response.writeHead(503).end();
    else if (!url.startsWith(`${MOUNT}/`)) response.writeHead(404).end();
    else if (basic && method === 'POST' && !headers.authorization) response.writeHead(401).end();
    else void serve(Object.assign(request, { originalUrl: url, url: url.slice(MOUNT.length) }), response);
  });
  return issuer;
}
