import { brokerDependency, type Distribution } from '../../electron/sandbox/pulsar-install.ts';

const VERSION = '4.2.4';

// Without Pulsar's own dependency management, mixed OpenTelemetry versions stop the broker as it starts.
const POM = `<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>weir</groupId>
  <artifactId>pulsar-4</artifactId>
  <version>0</version>
  <dependencyManagement>
    <dependencies>
      <dependency>
        <groupId>org.apache.pulsar</groupId>
        <artifactId>pulsar</artifactId>
        <version>${VERSION}</version>
        <type>pom</type>
        <scope>import</scope>
      </dependency>
    </dependencies>
  </dependencyManagement>
  <dependencies>
    ${brokerDependency(VERSION)}
  </dependencies>
</project>
`;

export const PULSAR_4: Distribution = { name: 'Pulsar', version: VERSION, pom: POM, megabytes: 240 };
