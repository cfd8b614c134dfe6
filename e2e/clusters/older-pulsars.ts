import { brokerDependency, type Distribution } from '../../electron/sandbox/pulsar-install.ts';

// Without Pulsar's own dependency management, mixed OpenTelemetry versions stop the broker as it starts.
const pomOf = (version: string, dependency: string): string => `<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>weir</groupId>
  <artifactId>older-pulsar</artifactId>
  <version>0</version>
  <dependencyManagement>
    <dependencies>
      <dependency>
        <groupId>org.apache.pulsar</groupId>
        <artifactId>pulsar</artifactId>
        <version>${version}</version>
        <type>pom</type>
        <scope>import</scope>
      </dependency>
    </dependencies>
  </dependencyManagement>
  <dependencies>
    ${dependency}
  </dependencies>
</project>
`;

function release(version: string): Distribution {
  return { name: 'Pulsar', version, pom: pomOf(version, brokerDependency(version)), megabytes: 240 };
}

export const PULSAR_4 = release('4.2.4');
export const PULSAR_3 = release('3.0.7');
export const PULSAR_2 = release('2.10.5');

/** Some Maven mirrors have no later proxy. */
const PROXY_VERSION = '3.0.0';
const PROXY_DEPENDENCY = `<dependency>
      <groupId>org.apache.pulsar</groupId>
      <artifactId>pulsar-proxy</artifactId>
      <version>${PROXY_VERSION}</version>
    </dependency>`;

export const PULSAR_PROXY: Distribution = {
  name: 'Pulsar-proxy',
  version: PROXY_VERSION,
  pom: pomOf(PROXY_VERSION, PROXY_DEPENDENCY),
  megabytes: 100,
};
