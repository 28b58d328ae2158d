import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertNotNull;
import static org.junit.Assert.assertTrue;

import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.nio.file.StandardWatchEventKinds;
import java.security.KeyStore;
import java.security.SecureRandom;
import javax.net.ssl.TrustManagerFactory;
import javax.net.ssl.X509TrustManager;
import org.junit.Test;

public class SystemTest {
    @Test
    public void secureRandom() throws Exception {
        assertEquals(8, SecureRandom.getInstanceStrong().generateSeed(8).length);
    }

    @Test
    public void trustStore() throws Exception {
        var factory = TrustManagerFactory.getInstance("PKIX");
        factory.init((KeyStore) null);
        assertTrue(((X509TrustManager) factory.getTrustManagers()[0]).getAcceptedIssuers().length > 0);
    }

    @Test
    public void resolvesAndConnects() throws Exception {
        assertNotNull(InetAddress.getLocalHost());
        try (var server = new ServerSocket(0); var client = new Socket("localhost", server.getLocalPort())) {
            client.getOutputStream().write(7);
            assertEquals(7, server.accept().getInputStream().read());
        }
    }

    @Test
    public void watchesAFileWithAnAccent() throws Exception {
        var directory = Files.createTempDirectory("sample");
        var watcher = directory.getFileSystem().newWatchService();
        directory.register(watcher, StandardWatchEventKinds.ENTRY_CREATE);
        Files.createFile(directory.resolve("é"));
        assertEquals("é", watcher.take().pollEvents().get(0).context().toString());
    }

    @Test
    public void locksAndMapsAFile() throws Exception {
        var file = Files.createTempFile("sample", null);
        try (var channel = FileChannel.open(file, StandardOpenOption.READ, StandardOpenOption.WRITE)) {
            assertTrue(channel.lock().isValid());
            channel.map(FileChannel.MapMode.READ_WRITE, 0, 1).put((byte) 7);
        }
        assertEquals(7, Files.readAllBytes(file)[0]);
    }

    @Test
    public void findsTheFileStore() throws Exception {
        assertTrue(Files.getFileStore(Path.of(".")).getUsableSpace() > 0);
    }

    @Test
    public void knowsItsUser() {
        assertEquals(System.getenv("USER"), System.getProperty("user.name"));
    }

    @Test
    public void attachesToItself() throws Exception {
        var jcmd = Path.of(System.getProperty("java.home"), "bin", "jcmd").toString();
        var pid = String.valueOf(ProcessHandle.current().pid());
        assertEquals(0, new ProcessBuilder(jcmd, pid, "VM.version").start().waitFor());
    }
}
