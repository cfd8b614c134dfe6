// An OAuth2 issuer for the client credentials grant: discovery, and both ways of sending a client's secret.

import { once } from 'node:events';
import { createServer } from 'node:http';
import type { IncomingMessage } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import { LOOPBACK } from '../../electron/sandbox/ports.ts';

export interface IssuerOptions {
  /** Every client has this secret. */
  secret: string;
  sign: (clientId: string, expiresAt: Date) => string;
  /** Takes the secret only in the Authorization header, and not only in the form. */
  basic?: boolean;
}

export interface Issuer extends AsyncDisposable {
  url: string;
  /** The form of each request that got a token. */
  grants: Record<string, string>[];
  /** Of the next tokens, in turn. After them a token lasts an hour. */
  lifetimesSeconds: number[];
  down: boolean;
}

export async function startIssuer({ secret, sign, basic = false }: IssuerOptions): Promise<Issuer> {
  async function answer(request: IncomingMessage): Promise<[status: number, body: object]> {
    if (issuer.down) return [503, {}];
    if (request.url === '/realm/.well-known/openid-configuration') {
      return [200, { token_endpoint: `http://${request.headers.host}/realm/token/` }];
    }
    if (request.method !== 'POST' || request.url !== '/realm/token/') return [404, {}];
    const form = Object.fromEntries(new URLSearchParams(await text(request)));
    const pair = Buffer.from(request.headers.authorization?.replace('Basic ', '') ?? '', 'base64').toString();
    const [clientId, given] = basic ? pair.split(':').map(decodeURIComponent) : [form.client_id, form.client_secret];
    if (form.grant_type !== 'client_credentials') return [400, { error: 'unsupported_grant_type' }];
    // Careless issuers repeat what they were sent.
    if (!clientId || given !== secret)
      return [401, { error: 'invalid_client', error_description: `Not ${given ?? pair}` }];
    issuer.grants.push(form);
    const seconds = issuer.lifetimesSeconds.shift() ?? 3600;
    return [200, { access_token: sign(clientId, new Date(Date.now() + seconds * 1000)), expires_in: seconds }];
  }

  const server = createServer((request, response) => {
    void answer(request).then(([status, body]) => response.writeHead(status).end(JSON.stringify(body)));
  });
  await once(server.listen(0, LOOPBACK), 'listening');
  const issuer: Issuer = {
    url: `http://${LOOPBACK}:${(server.address() as AddressInfo).port}/realm`,
    grants: [],
    lifetimesSeconds: [],
    down: false,
    async [Symbol.asyncDispose]() {
      server.closeAllConnections();
      await server[Symbol.asyncDispose]();
    },
  };
  return issuer;
}
