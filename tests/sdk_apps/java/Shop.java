import com.stripe.exception.SignatureVerificationException;
import com.stripe.model.Event;
import com.stripe.model.PaymentIntent;
import com.stripe.model.Refund;
import com.stripe.model.StripeObject;
import com.stripe.net.Webhook;
import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.charset.StandardCharsets;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.util.Objects;

/** A sound webhook handler on stripe-java. The SDK gives no object for an event of another API release. */
public class Shop {
  public static void main(String[] arguments) throws IOException {
    int port = Integer.parseInt(System.getenv("PORT"));
    HttpServer server = HttpServer.create(new InetSocketAddress("127.0.0.1", port), 0);
    server.createContext("/webhook", Shop::answer);
    server.start();
  }

  static void answer(HttpExchange exchange) throws IOException {
    String body = new String(exchange.getRequestBody().readAllBytes(), StandardCharsets.UTF_8);
    String signature = Objects.toString(exchange.getRequestHeaders().getFirst("Stripe-Signature"), "");
    int status = 200;
    try {
      store(Webhook.constructEvent(body, signature, System.getenv("SECRET")));
    } catch (SignatureVerificationException error) {
      status = 400;
    } catch (SQLException | RuntimeException error) {
      error.printStackTrace();
      status = 500;
    }
    exchange.sendResponseHeaders(status, -1);
    exchange.close();
  }

  /** Each write is one statement that is keyed by the object's id, so neither repeats nor order matter. */
  static void store(Event event) throws SQLException {
    StripeObject object = event.getDataObjectDeserializer().getObject().orElse(null);
    if (object instanceof PaymentIntent payment && event.getType().equals("payment_intent.succeeded")) {
      write(
          "insert or ignore into payments values (?, ?, ?)",
          payment.getId(), payment.getMetadata().get("order_id"), payment.getAmountReceived());
    } else if (object instanceof Refund refund) {
      write(
          "insert into refunds values (?, ?, ?, ?) on conflict (id) do update set failed = failed or excluded.failed",
          refund.getId(), refund.getPaymentIntent(), refund.getAmount(), refund.getStatus().equals("failed"));
    }
  }

  static void write(String sql, Object... values) throws SQLException {
    try (Connection db = DriverManager.getConnection("jdbc:sqlite:" + System.getenv("DB"));
        PreparedStatement statement = db.prepareStatement(sql)) {
      for (int index = 0; index < values.length; index++) {
        statement.setObject(index + 1, values[index]);
      }
      statement.executeUpdate();
    }
  }
}
