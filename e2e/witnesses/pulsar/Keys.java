import java.io.IOException;
import java.io.StringWriter;
import java.io.UncheckedIOException;
import java.security.KeyPair;
import java.security.KeyPairGenerator;
import java.security.NoSuchAlgorithmException;
import java.util.Map;
import org.apache.pulsar.client.api.CryptoKeyReader;
import org.apache.pulsar.client.api.EncryptionKeyInfo;
import org.bouncycastle.openssl.jcajce.JcaPEMWriter;

/** One RSA key pair for end-to-end encryption, which lasts as long as this JVM. */
final class Keys implements CryptoKeyReader {
  static final String NAME = "witness-key";
  private static KeyPair pair;

  private static synchronized KeyPair pair() {
    try {
      if (pair == null) pair = KeyPairGenerator.getInstance("RSA").generateKeyPair();
      return pair;
    } catch (NoSuchAlgorithmException error) {
      throw new IllegalStateException(error);
    }
  }

  private static EncryptionKeyInfo pem(Object key) {
    StringWriter text = new StringWriter();
    try (JcaPEMWriter writer = new JcaPEMWriter(text)) {
      writer.writeObject(key);
    } catch (IOException error) {
      throw new UncheckedIOException(error);
    }
    return new EncryptionKeyInfo(text.toString().getBytes(), Map.of());
  }

  @Override
  public EncryptionKeyInfo getPublicKey(String name, Map<String, String> metadata) {
    return pem(pair().getPublic());
  }

  @Override
  public EncryptionKeyInfo getPrivateKey(String name, Map<String, String> metadata) {
    return pem(pair().getPrivate());
  }
}
