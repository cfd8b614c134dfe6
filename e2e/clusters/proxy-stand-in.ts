// Pulsar's proxy is not in every Maven mirror, so this stands in for it. It follows the proxy's ProxyConnection,
// LookupProxyHandler and DirectProxyHandler, and apache/pulsar#25879 for the empty target. Where their behaviour in
// Pulsar 5 is not known it takes the less helpful choice: its own greeting does not mention scalable topics.

import { once } from 'node:events';
import { createServer as createHttpServer } from 'node:http';
import { type AddressInfo, connect, createServer, type Server, type Socket } from 'node:net';
import { buffer } from 'node:stream/consumers';
import { createDialer, formatAddress } from '../../electron/net/dialer.ts';
import { BrokerError } from '../../electron/pulsar-client/core/broker-errors.ts';
import { PulsarConnection } from '../../electron/pulsar-client/core/connection.ts';
import { parseServiceUrl } from '../../electron/pulsar-client/core/service-url.ts';
import type { Requests } from '../../electron/pulsar-client/wire/commands.ts';
import { FrameDecoder } from '../../electron/pulsar-client/wire/frames.ts';
import { type Command, decodeCommand, encodeCommand } from '../../electron/pulsar-client/wire/protocol.ts';
import { LOOPBACK } from '../../electron/sandbox/ports.ts';
import type { PulsarServer } from '../servers/pulsar.ts';

export interface ProxyStandIn extends PulsarServer, AsyncDisposable {
  /** The `host:port` of each broker that a client has asked for by name. */
  targets: Set<string>;
  /** Commands that reached the proxy itself and that it does not serve. */
  dropped: string[];
}

/** All that the proxy answers in its own name, besides lookups and pings. */
const RELAYED = {
  partitionMetadata: 'partitionMetadataResponse',
  getTopicsOfNamespace: 'getTopicsOfNamespaceResponse',
  getSchema: 'getSchemaResponse',
} as const;

async function listen(server: Server): Promise<string> {
  await once(server.listen(0, LOOPBACK), 'listening');
  return `${LOOPBACK}:${(server.address() as AddressInfo).port}`;
}

/** In front of the cluster of that broker, and only of the brokers that it names. */
export async function startProxyStandIn(broker: PulsarServer): Promise<ProxyStandIn> {
  const closing = new AbortController();
  const targets = new Set<string>();
  const dropped: string[] = [];
  const sockets = new Set<Socket>();
  const upstream = new Map<string, Promise<PulsarConnection>>();
  const connectionTo = (url: string): Promise<PulsarConnection> => {
    const open = (): Promise<PulsarConnection> =>
      PulsarConnection.open(parseServiceUrl(url)[0], undefined, { dialer: createDialer() }, closing.signal);
    if (!upstream.has(url)) upstream.set(url, open());
    return upstream.get(url)!;
  };

  async function lookUp(question: Requests['lookupTopic'][0], url = broker.serviceUrl): Promise<object> {
    const { response, brokerServiceUrl, authoritative } = await (
      await connectionTo(url)
    ).request('lookupTopic', question);
    if (response !== 'Connect') return lookUp({ ...question, authoritative: authoritative === true }, brokerServiceUrl);
    const urls = { brokerServiceUrl, brokerServiceUrlTls: brokerServiceUrl };
    return { ...urls, response, authoritative: true, proxyThroughServiceUrl: true };
  }

  async function answer({ name, body }: Command): Promise<Buffer | undefined> {
    const { requestId } = body;
    try {
      if (name === 'ping') return encodeCommand('pong', {});
      if (name === 'lookupTopic') {
        return encodeCommand('lookupTopicResponse', { ...(await lookUp(body as never)), requestId });
      }
      if (name in RELAYED) {
        const relayed = name as keyof typeof RELAYED;
        const result = await (await connectionTo(broker.serviceUrl)).request(relayed, body as never);
        return encodeCommand(RELAYED[relayed], { ...result, requestId });
      }
    } catch (error) {
      const serverError = error instanceof BrokerError ? error.serverError : 'ServiceNotReady';
      return encodeCommand('error', { requestId, error: serverError, message: String(error) });
    }
    dropped.push(name);
    return undefined;
  }

  async function greet(client: Socket, greeting: { proxyToBrokerUrl?: string }): Promise<void> {
    const { proxyToBrokerUrl: target, ...rest } = greeting;
    if (target === undefined) {
      const { serverVersion } = await connectionTo(broker.serviceUrl);
      const featureFlags = { supportsGetPartitionedMetadataWithoutAutoCreation: true };
      client.write(encodeCommand('connected', { serverVersion, protocolVersion: 21, featureFlags }));
      return;
    }
    const [address] = parseServiceUrl(target ? `pulsar://${target}` : broker.serviceUrl);
    if (address.host !== LOOPBACK) throw new Error(`${target} is not a broker of this cluster`);
    if (target) targets.add(formatAddress(address));
    const server = connect({ host: address.host, port: address.port, noDelay: true });
    server.on('error', () => undefined).on('close', () => client.destroy());
    client.removeAllListeners('data').on('close', () => server.destroy());
    server.write(encodeCommand('connect', rest));
    client.pipe(server).pipe(client);
  }

  const binary = createServer({ noDelay: true }, (client) => {
    sockets.add(client);
    const decoder = new FrameDecoder(10_000, (bytes, start, end) => {
      const command = decodeCommand(bytes, start, end)!;
      if (command.name === 'connect') greet(client, command.body as object).catch(() => client.destroy());
      else void answer(command).then((frame) => frame && client.write(frame));
    });
    client.on('error', () => undefined);
    client.on('data', (bytes: Buffer) => {
      for (let at = 0, count; at < bytes.length; at += count)
        decoder.commit((count = bytes.copy(decoder.space(), 0, at)));
    });
  });

  // The proxy follows the brokers' redirects itself, and its metrics are its own.
  const web = createHttpServer((request, response) => {
    const relay = async (): Promise<void> => {
      if (request.url?.startsWith('/metrics')) return void response.end();
      const body = await buffer(request);
      const result = await fetch(broker.adminUrl + request.url, {
        method: request.method!,
        headers: { 'content-type': 'application/json' },
        ...(body.length > 0 && { body: body.toString() }),
      });
      response.writeHead(result.status).end(Buffer.from(await result.arrayBuffer()));
    };
    relay().catch(() => response.writeHead(502).end());
  });

  return {
    serviceUrl: `pulsar://${await listen(binary)}`,
    adminUrl: `http://${await listen(web)}`,
    targets,
    dropped,
    async [Symbol.asyncDispose]() {
      for (const socket of sockets) socket.destroy();
      for (const opening of upstream.values()) (await opening).close(new BrokerError({}));
      web.closeAllConnections();
      await Promise.all([binary[Symbol.asyncDispose](), web[Symbol.asyncDispose]()]);
    },
  };
}
