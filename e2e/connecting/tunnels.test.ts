import { createHash, createHmac, generateKeyPairSync, randomBytes } from 'node:crypto';
import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import type { AddressInfo, Server } from 'node:net';
import { join } from 'node:path';
import { buffer, text } from 'node:stream/consumers';
import { createServer as createTlsServer } from 'node:tls';
import ssh2 from 'ssh2';
import type { ParsedKey } from 'ssh2';
import { afterAll, describe, expect, onTestFinished, test, vi } from 'vitest';
import { createDialer } from '../../electron/net/dialer.ts';
import type { Tunnel } from '../../electron/net/dialer.ts';
import { socksTunnel } from '../../electron/net/socks-tunnel.ts';
import { sshTunnel } from '../../electron/net/ssh-tunnel.ts';
import type { SshSettings } from '../../electron/net/ssh-tunnel.ts';
import { freePort, LOOPBACK } from '../../electron/sandbox/ports.ts';
import { makeCertificates } from '../servers/credentials.ts';
import { startSshServer } from '../servers/openssh.ts';
import { FAR_DOMAIN, sshKeyPair, startSocksProxy } from '../servers/tunnels.ts';
import { scratchFolder } from '../support/engine.ts';

const folder = scratchFolder();
const userKey = sshKeyPair('phrase');
const PKCS8_KEYS = {
  RSA: generateKeyPairSync('rsa', { modulusLength: 2048 }),
  'P-256': generateKeyPairSync('ec', { namedCurve: 'P-256' }),
  'P-521': generateKeyPairSync('ec', { namedCurve: 'P-521' }),
  Ed25519: generateKeyPairSync('ed25519'),
};
const authorized = Object.values(PKCS8_KEYS).map(({ publicKey }) => {
  // This OpenSSH reads no Ed25519 key from PKCS #8.
  if (publicKey.asymmetricKeyType === 'ed25519') {
    const point = publicKey.export({ format: 'der', type: 'spki' }).subarray(-32);
    return `ssh-ed25519 ${Buffer.concat([Buffer.from('\0\0\0\vssh-ed25519\0\0\0 '), point]).toString('base64')}`;
  }
  const file = saved(publicKey.export({ format: 'pem', type: 'spki' }).toString());
  return execFileSync('ssh-keygen', ['-i', '-m', 'PKCS8', '-f', file], { encoding: 'utf8' });
});
const ssh = await startSshServer({ publicKey: [userKey.public, ...authorized].join('\n'), password: 'sesame' });
const socks = await startSocksProxy('sesame');
const { caFile, certificateFile, keyFile } = await makeCertificates(folder);
const BULK = randomBytes(3_000_000);

async function portOf(server: Server) {
  await once(server.listen(0, LOOPBACK), 'listening');
  afterAll(() => void server.close());
  return (server.address() as AddressInfo).port;
}

const ignore = () => undefined;
const greeter = await portOf(createServer((socket) => socket.on('error', ignore).end('hello')));
const bulk = await portOf(createServer((socket) => socket.on('error', ignore).end(BULK)));
const identity = { cert: readFileSync(certificateFile), key: readFileSync(keyFile) };
const secureEcho = await portOf(createTlsServer(identity, (socket) => socket.on('error', ignore).pipe(socket)));
afterAll(() => Promise.all([ssh, socks].map((server) => server[Symbol.asyncDispose]())));

function saved(contents: string) {
  const file = join(folder, randomBytes(4).toString('hex'));
  writeFileSync(file, contents);
  return file;
}

const gives = (secret: string) => () => Promise.resolve(secret);
const far = (port: number) => ({ host: `service.${FAR_DOMAIN}`, port, tls: false });
const failure = (code: string, words: string) => ({ code, message: expect.stringContaining(words) });
const listedAs = `[${ssh.host}]:${ssh.port}`;
const [ed25519, ecdsa] = ssh.hostKeys;
const fingerprint = (key: string) =>
  `SHA256:${createHash('sha256').update(key.split(' ')[1]!, 'base64').digest('base64').slice(0, -1)}`;

function dialerThrough(tunnel: Tunnel) {
  onTestFinished(() => tunnel.close());
  return createDialer({ tunnel, tls: { caFile } });
}

function bySsh(settings: Partial<SshSettings> = {}) {
  const usual = { username: 'operator', password: gives('sesame'), knownHostsFile: saved(`${listedAs} ${ed25519}`) };
  return dialerThrough(sshTunnel({ host: ssh.host, port: ssh.port, ...usual, ...settings }));
}

const bySocks = (settings = {}) =>
  dialerThrough(socksTunnel({ ...socks, username: 'operator', password: gives('sesame'), ...settings }));
const greeting = async (dialer: ReturnType<typeof createDialer>) => text(await dialer.dial(far(greeter)));

describe.each([
  ['SSH', bySsh, ssh],
  ['SOCKS5', bySocks, socks],
] as const)('through %s', (_by, open, server) => {
  test('the far end resolves the name, and a server that speaks first loses nothing', async () => {
    expect(await greeting(open())).toBe('hello');
    expect(server.destinations).toContain(`service.${FAR_DOMAIN}:${greeter}`);
  });

  test("every byte reaches a reader's own small buffers, also when it pauses", async () => {
    const chunks: Buffer[] = [];
    const socket = await open().dial(far(bulk), undefined, {
      buffer: () => Buffer.alloc(5000),
      callback(size, filled) {
        const pauses = chunks.push(Buffer.from(filled.subarray(0, size))) % 50 === 0;
        if (pauses) setImmediate(() => socket.resume());
        return !pauses;
      },
    });
    await once(socket, 'close');
    expect(Buffer.concat(chunks).equals(BULK)).toBe(true);
  });

  test("TLS runs end to end, and checks the server's name unless told to check only its authority", async () => {
    const dialer = open();
    const socket = await dialer.dial({ host: LOOPBACK, port: secureEcho, tls: true });
    expect((await buffer(socket.end(BULK))).equals(BULK)).toBe(true);
    const address = far(secureEcho);
    await expect(dialer.secure(await dialer.dial(address), address)).rejects.toMatchObject({ code: 'TLS_FAILED' });
    expect(
      await text((await dialer.secure(await dialer.dial(address), address, undefined, { verify: 'ca' })).end('echo')),
    ).toBe('echo');
  });

  test('when it is cut its sockets close, and the next one opens it again', async () => {
    const dialer = open();
    const socket = await dialer.dial(far(secureEcho));
    const closed = new Promise((resolve) => socket.resume().on('close', resolve));
    server.cut();
    await closed;
    expect(await greeting(dialer)).toBe('hello');
  });

  test('a closed port beyond it, a wrong password and its own absence are told apart', async () => {
    const port = await freePort();
    await expect(open().dial(far(port))).rejects.toMatchObject(
      failure('CONNECT_FAILED', `${FAR_DOMAIN}:${port} through`),
    );
    await expect(greeting(open({ password: gives('wrong') }))).rejects.toMatchObject(
      failure('AUTHENTICATION_FAILED', 'operator'),
    );
    await expect(greeting(open({ port }))).rejects.toMatchObject(failure('CONNECT_FAILED', 'is out of reach'));
  });
});

describe('signing in to SSH', () => {
  const withKey = { password: undefined, keyFile: saved(userKey.private) };

  test('a key needs its passphrase', async () => {
    expect(await greeting(bySsh({ ...withKey, passphrase: gives('phrase') }))).toBe('hello');
    for (const passphrase of [undefined, gives('wrong')]) {
      await expect(greeting(bySsh({ ...withKey, passphrase }))).rejects.toMatchObject(
        failure('SECRET_UNAVAILABLE', 'passphrase'),
      );
    }
  });

  test.each(Object.entries(PKCS8_KEYS))(
    'a PKCS #8 key signs in, plain or encrypted: %s',
    async (_type, { privateKey }) => {
      const pem = (encryption = {}) => privateKey.export({ format: 'pem', type: 'pkcs8', ...encryption }).toString();
      const plain = saved(`\uFEFF${pem().replaceAll('\n', '\r\n')}`);
      expect(await greeting(bySsh({ password: undefined, keyFile: plain }))).toBe('hello');
      const locked = { password: undefined, keyFile: saved(pem({ cipher: 'aes-256-cbc', passphrase: 'phrase' })) };
      expect(await greeting(bySsh({ ...locked, passphrase: gives('phrase') }))).toBe('hello');
      await expect(greeting(bySsh(locked))).rejects.toThrow('no passphrase was given');
      await expect(greeting(bySsh({ ...locked, passphrase: gives('wrong') }))).rejects.toThrow('does not open it');
    },
  );

  test('a destination that the server does not permit is named', async () => {
    await expect(bySsh().dial({ ...far(greeter), host: `other.${FAR_DOMAIN}` })).rejects.toMatchObject(
      failure('NOT_ALLOWED', 'does not allow forwarding there'),
    );
  });

  test('without a key or password the agent signs', async () => {
    const key = ssh2.utils.parseKey(userKey.private, 'phrase') as ParsedKey;
    const agent = createServer((socket) => {
      const protocol = new ssh2.AgentProtocol(false);
      protocol.on('identities', (request) => protocol.getIdentitiesReply(request, [key]));
      protocol.on('sign', (request, _key, data: Buffer) => protocol.signReply(request, key.sign(data)));
      socket.on('error', ignore).pipe(protocol).pipe(socket);
    });
    await once(agent.listen(join(folder, 'agent')), 'listening');
    onTestFinished(() => void (agent.close(), vi.unstubAllEnvs()));
    vi.stubEnv('SSH_AUTH_SOCK', join(folder, 'agent'));
    expect(await greeting(bySsh({ password: undefined }))).toBe('hello');
    expect(ssh.attempts.at(-1)).toBe('publickey');
  });
});

describe("an SSH server's host key", () => {
  const salt = randomBytes(20);
  const hashed = `|1|${salt.toString('base64')}|${createHmac('sha1', salt).update(listedAs).digest('base64')}`;
  const other = sshKeyPair().public;

  test.each([
    ['hashed', `# a comment\r\n\r\n${hashed} ${ed25519}\r\n`],
    ['among other names, by a wildcard', `bastion,[127.0.0.?]:*\t${ed25519} a comment`],
    ['of a type that the server does not show first', `${listedAs} ${ecdsa}`],
    ['beside an older one', `${listedAs} ${other}\n${listedAs} ${ed25519}`],
  ])('is accepted when it is listed %s', async (_how, knownHosts) => {
    expect(await greeting(bySsh({ knownHostsFile: saved(knownHosts) }))).toBe('hello');
  });

  test('is accepted by the fingerprint of any of its keys', async () => {
    for (const key of ssh.hostKeys) {
      expect(await greeting(bySsh({ knownHostsFile: undefined, fingerprint: fingerprint(key) }))).toBe('hello');
    }
  });

  test.each([
    ['unlisted', 'is not in', { knownHostsFile: saved('') }],
    ['listed for another port', 'is not in', { knownHostsFile: saved(`${ssh.host} ${ed25519}`) }],
    ['excepted', 'is not in', { knownHostsFile: saved(`*,!${listedAs} ${ed25519}`) }],
    ['changed', 'has changed', { knownHostsFile: saved(`${hashed} ${other}`) }],
    ['revoked', 'revokes', { knownHostsFile: saved(`${listedAs} ${ed25519}\n@revoked * ${ed25519}`) }],
    ['not the pinned one', 'not the pinned', { fingerprint: fingerprint(other) }],
  ])('is refused with its fingerprint, before any password is sent, when it is %s', async (_how, words, settings) => {
    const before = ssh.attempts.length;
    const refused = greeting(bySsh(settings));
    await expect(refused).rejects.toMatchObject(failure('HOST_KEY_REFUSED', words));
    await expect(refused).rejects.toThrow(fingerprint(ed25519));
    expect(ssh.attempts).toHaveLength(before);
  });
});
