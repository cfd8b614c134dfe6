import { brokerDependency, type Distribution } from '../../electron/sandbox/pulsar-install.ts';

// Without Pulsar's own dependency management, mixed OpenTelemetry versions stop the broker as it starts.
const pomOf = (version: string): string => `<project>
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
    ${brokerDependency(version)}
  </dependencies>
</project>
`;

const release = (version: string): Distribution => ({ name: 'Pulsar', version, pom: pomOf(version), megabytes: 240 });

export const PULSAR_4 = release('4.2.4');
export const PULSAR_3 = release('3.0.7');
