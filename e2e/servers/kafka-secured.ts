import { readFileSync } from 'node:fs';
import { freePort, LOOPBACK } from '../../electron/sandbox/ports.ts';
import { runProgram } from '../../electron/sandbox/programs.ts';
import { makeCertificates } from './credentials.ts';
import { AUDIENCE } from './issuer.ts';
import { CLOUD_VALIDATORS } from './kafka-cloud.ts';
import { KAFKA, kafkaJava, startKafka } from './kafka.ts';
import { FAR_DOMAIN } from './tunnels.ts';

/** Of the users `admin` and `viewer`, with every mechanism. */
export const KAFKA_PASSWORD = 'kafka-pass=1,#x';
export const KAFKA_SESSION_MS = 3000;

const PROTOCOLS = {
  plain: 'PLAINTEXT',
  tls: 'SSL',
  mutual: 'SSL',
  sasl: 'SASL_SSL',
  /** Its sessions are short, it does not offer PLAIN, and it takes unsigned tokens. */
  brief: 'SASL_PLAINTEXT',
  /** It advertises a name that only the tunnels know. */
  far: 'SASL_SSL',
  confluent: 'SASL_SSL',
  msk: 'SASL_SSL',
};
type Listener = keyof typeof PROTOCOLS;

const VALIDATORS = {
  sasl: 'IssuedTokens',
  far: 'IssuedTokens',
  confluent: 'IssuedTokens$WithExtensions',
  msk: 'IamTokens',
};

/**
 * The viewer may read the topics that start with `open`, and describe groups. The writer and the transactor may write
 * to those that start with `written`, and the transactor may take Weir's transactional ids.
 */
const SET_UP = `import java.util.*;
import org.apache.kafka.clients.admin.*;
import org.apache.kafka.common.acl.*;
import org.apache.kafka.common.resource.*;

public class SecureKafka {
  public static void main(String[] args) throws Exception {
    try (var admin = Admin.create(Map.<String, Object>of("bootstrap.servers", args[0]))) {
      var acls = new ArrayList<AclBinding>();
      for (var user : List.of("User:viewer", "User:CN=viewer")) {
        acls.add(new AclBinding(new ResourcePattern(ResourceType.TOPIC, "open", PatternType.PREFIXED),
            new AccessControlEntry(user, "*", AclOperation.READ, AclPermissionType.ALLOW)));
        acls.add(new AclBinding(new ResourcePattern(ResourceType.GROUP, "*", PatternType.LITERAL),
            new AccessControlEntry(user, "*", AclOperation.DESCRIBE, AclPermissionType.ALLOW)));
      }
      for (var user : List.of("User:writer", "User:transactor")) {
        acls.add(new AclBinding(new ResourcePattern(ResourceType.TOPIC, "written", PatternType.PREFIXED),
            new AccessControlEntry(user, "*", AclOperation.WRITE, AclPermissionType.ALLOW)));
      }
      acls.add(new AclBinding(new ResourcePattern(ResourceType.TRANSACTIONAL_ID, "weir-", PatternType.PREFIXED),
          new AccessControlEntry("User:transactor", "*", AclOperation.WRITE, AclPermissionType.ALLOW)));
      for (var mechanism : List.of(ScramMechanism.SCRAM_SHA_256, ScramMechanism.SCRAM_SHA_512)) {
        var changes = new ArrayList<UserScramCredentialAlteration>();
        for (var user : List.of("admin", "viewer")) {
          changes.add(new UserScramCredentialUpsertion(user, new ScramCredentialInfo(mechanism, 4096), args[1]));
        }
        admin.alterUserScramCredentials(changes).all().get();
      }
      admin.createAcls(acls).all().get();
      // The broker applies them in order, a little after the controller has answered.
      while (admin.describeAcls(AclBindingFilter.ANY).values().get().size() < acls.size()) Thread.sleep(20);
    }
  }
}`;

export interface SecuredKafka {
  urls: Record<Listener, string>;
  caFile: string;
  stop(): Promise<void>;
}

/** A token as the broker's built-in validator takes it: unsigned, but with its subject and expiry checked. */
export function unsignedToken(subject: string, expiresAt: Date): string {
  const parts = [{ alg: 'none' }, { sub: subject, exp: expiresAt.getTime() / 1000 }];
  return `${parts.map((part) => Buffer.from(JSON.stringify(part)).toString('base64url')).join('.')}.`;
}

function saslSettings(listener: Listener): [string, string][] {
  const login = (mechanism: string, module: string, options = ''): [string, string] => [
    `listener.name.${listener}.${mechanism}.sasl.jaas.config`,
    `org.apache.kafka.common.security.${module}LoginModule required ${options};`,
  ];
  return [
    login('plain', 'plain.Plain', `user_admin="${KAFKA_PASSWORD}" user_viewer="${KAFKA_PASSWORD}"`),
    login('scram-sha-256', 'scram.Scram'),
    login('scram-sha-512', 'scram.Scram'),
    login('oauthbearer', 'oauthbearer.OAuthBearer', 'unsecuredLoginStringClaim_sub="broker"'),
  ];
}

/** One broker with a listener for each way in, and ACLs. Whoever need not sign in is a super-user, as is `admin`. */
export async function startSecuredKafka(folder: string, issuerUrl: string): Promise<SecuredKafka> {
  const { caFile, certificateFile, keyFile } = await makeCertificates(folder);
  const inline = (file: string): string => readFileSync(file, 'utf8').replaceAll(/\r?\n/g, ' ');
  const names = Object.keys(PROTOCOLS) as Listener[];
  const ports = new Map<string, number>();
  for (const name of [...names, 'controller']) ports.set(name, await freePort());
  const bound = (name: string): string => `${LOOPBACK}:${ports.get(name)}`;
  const advertised = (name: Listener): string =>
    name === 'far' ? `broker.${FAR_DOMAIN}:${ports.get(name)}` : bound(name);
  const each = (describe: (name: Listener) => string): string =>
    names.map((name) => name.toUpperCase() + describe(name)).join(',');
  const [cluster, java] = await Promise.all([
    startKafka(
      1,
      {
        listeners: `${each((name) => `://${bound(name)}`)},CONTROLLER://${bound('controller')}`,
        'advertised.listeners': each((name) => `://${advertised(name)}`),
        'listener.security.protocol.map': `${each((name) => `:${PROTOCOLS[name]}`)},CONTROLLER:PLAINTEXT`,
        'controller.quorum.voters': `1@${bound('controller')}`,
        'inter.broker.listener.name': 'PLAIN',
        'num.network.threads': 1,
        'ssl.keystore.type': 'PEM',
        'ssl.keystore.key': inline(keyFile),
        'ssl.keystore.certificate.chain': inline(certificateFile),
        'ssl.truststore.type': 'PEM',
        'ssl.truststore.certificates': inline(caFile),
        'listener.name.mutual.ssl.client.auth': 'required',
        'sasl.enabled.mechanisms': 'PLAIN,SCRAM-SHA-256,SCRAM-SHA-512,OAUTHBEARER',
        'listener.name.brief.sasl.enabled.mechanisms': 'SCRAM-SHA-256,OAUTHBEARER',
        'listener.name.brief.connections.max.reauth.ms': KAFKA_SESSION_MS,
        ...Object.fromEntries(names.filter((name) => PROTOCOLS[name].startsWith('SASL')).flatMap(saslSettings)),
        ...Object.fromEntries(
          Object.entries(VALIDATORS).map(([name, validator]) => [
            `listener.name.${name}.oauthbearer.sasl.server.callback.handler.class`,
            validator,
          ]),
        ),
        'sasl.oauthbearer.jwks.endpoint.url': `${issuerUrl}/jwks`,
        'sasl.oauthbearer.expected.issuer': issuerUrl,
        'sasl.oauthbearer.expected.audience': AUDIENCE,
        'listener.name.msk.connections.max.reauth.ms': KAFKA_SESSION_MS,
        'authorizer.class.name': 'org.apache.kafka.metadata.authorizer.StandardAuthorizer',
        'super.users': 'User:ANONYMOUS;User:admin',
      },
      KAFKA,
      CLOUD_VALIDATORS,
    ),
    kafkaJava({ 'SecureKafka.java': SET_UP }),
  ]);
  await runProgram(
    java.program,
    [...java.args, '-XX:TieredStopAtLevel=1', 'SecureKafka', bound('plain'), KAFKA_PASSWORD],
    {},
  );
  const urls = names.map((name) => [name, `kafka${PROTOCOLS[name].endsWith('SSL') ? '+ssl' : ''}://${bound(name)}`]);
  return { urls: Object.fromEntries(urls) as SecuredKafka['urls'], caFile, stop: () => cluster.stop() };
}
