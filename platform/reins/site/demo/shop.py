"""The demo's shop: a small service that the agent's tools reach over real HTTP."""

import sqlite3
import threading
from decimal import Decimal
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import parse_qs

import msgspec

from reins.site.services.ports import LOOPBACK

MAX_BODY = 10_000

# Invented people, with numbers and addresses from ranges that are reserved for fiction.
ADA = {"name": "Ada Moreno", "phone": "+1 202 555 0143", "email": "ada.moreno@example.com"}
KENJI = {"name": "Kenji Walsh", "phone": "+1 415 555 0178", "email": "kenji.walsh@example.org"}
# Each order's customer, by their place in the demo; its status; whom it is sent to; and its items.
ORDERS: dict[str, tuple[str, str, dict[str, str], dict[str, int]]] = {
    "A-1042": ("builder", "delivered", ADA, {"Pour-over kettle": 6400, "Paper filters": 1600}),
    "A-1043": ("builder", "shipped", KENJI, {"Burr grinder": 12900}),
    "A-1044": ("user", "being packed", ADA, {"Stoneware mug": 1850, "House blend, 1 kg": 2400}),
    "A-1045": ("user", "delivered", KENJI, {"Espresso machine": 48000}),
    "A-1046": ("operator", "shipped", ADA, {"Milk jug": 2200}),
    "A-1047": ("owner", "delivered", KENJI, {"Coffee scale": 5900}),
    "A-1048": ("approver", "delivered", ADA, {"Travel press": 3800}),
    "A-1049": ("viewer", "being packed", KENJI, {"Decaf, 500 g": 1400}),
}


def orders_of(customer: str) -> list[str]:
    return [order_id for order_id, (role, *_) in ORDERS.items() if customer == f"{role}@shop.example"]


class Refused(Exception):
    def __init__(self, status: HTTPStatus, message: str) -> None:
        super().__init__(message)
        self.status = status


class RefundRequest(msgspec.Struct):
    order_id: str
    amount: Annotated[float, msgspec.Meta(gt=0, le=1e9)]
    customer: str


class Shop:
    """Amounts are kept in cents. Only refunds are stored, and they name no customer."""

    def __init__(self, file: Path) -> None:
        self._lock = threading.RLock()
        self._db = sqlite3.connect(file, check_same_thread=False, isolation_level=None)
        self._db.execute(
            "CREATE TABLE IF NOT EXISTS refund (number INTEGER PRIMARY KEY, order_id, cents, idempotency_key UNIQUE)"
        )

    def _rows(self, sql: str, *params: object) -> list[Any]:
        with self._lock:
            return self._db.execute(sql, params).fetchall()

    def order(self, order_id: str, customer: str) -> dict[str, Any]:
        """Another customer's order looks like one that does not exist."""
        if order_id not in (own := orders_of(customer)):
            raise Refused(HTTPStatus.NOT_FOUND, f"Orders on this account: {', '.join(own) or 'none'}.")
        _, status, recipient, items = ORDERS[order_id]
        total = sum(items.values())
        [(refunded,)] = self._rows("SELECT total(cents) FROM refund WHERE order_id = ?", order_id)
        return {
            "order_id": order_id,
            "status": status,
            "total": total / 100,
            "refunded": refunded / 100,
            "refundable": (total - refunded) / 100,
            "items": list(items),
            "recipient": recipient,
        }

    def refunds(self) -> list[dict[str, Any]]:
        return [_refund(*row) for row in self._rows("SELECT number, order_id, cents FROM refund ORDER BY number")]

    def refund(self, request: RefundRequest, key: str | None) -> dict[str, Any]:
        cents = Decimal(str(request.amount)) * 100
        if cents % 1:
            raise Refused(HTTPStatus.UNPROCESSABLE_ENTITY, "An amount has at most two decimals.")
        wanted = (request.order_id, int(cents))
        with self._lock:
            left = self.order(request.order_id, request.customer)["refundable"]
            if made := self._rows("SELECT number, order_id, cents FROM refund WHERE idempotency_key = ?", key):
                if made[0][1:] != wanted:
                    raise Refused(HTTPStatus.UNPROCESSABLE_ENTITY, "This Idempotency-Key was used for another refund.")
                return _refund(*made[0])
            if request.amount > left:
                raise Refused(HTTPStatus.UNPROCESSABLE_ENTITY, f"Only ${left:.2f} of this order is left to refund.")
            [(number,)] = self._rows("INSERT INTO refund VALUES (NULL, ?, ?, ?) RETURNING number", *wanted, key)
        return _refund(number, *wanted)


def _refund(number: int, order_id: str, cents: int) -> dict[str, Any]:
    return {"refund_id": f"R-{number}", "order_id": order_id, "amount": cents / 100}


class Handler(BaseHTTPRequestHandler):
    server: "Server"
    timeout = 10

    def _route(self) -> tuple[HTTPStatus, Any]:
        shop = self.server.shop
        path, _, query = self.path.partition("?")
        match self.command, path.split("/")[1:]:
            case "GET", ["orders", order_id]:
                return HTTPStatus.OK, shop.order(order_id, parse_qs(query).get("customer", [""])[0])
            case "GET", ["refunds"]:
                return HTTPStatus.OK, {"refunds": shop.refunds()}
            case "POST", ["refunds"]:
                return HTTPStatus.CREATED, shop.refund(self._body(), self.headers.get("Idempotency-Key") or None)
        raise Refused(HTTPStatus.NOT_FOUND, "The shop serves GET /orders/ID, GET /refunds and POST /refunds.")

    def _body(self) -> RefundRequest:
        # A page of another site can post a form to loopback, but not with this type.
        if self.headers.get_content_type() != "application/json":
            raise Refused(HTTPStatus.UNSUPPORTED_MEDIA_TYPE, "Send application/json.")
        try:
            length = int(self.headers.get("Content-Length", "0"))
            if not 0 <= length <= MAX_BODY:
                raise Refused(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, f"A body has at most {MAX_BODY:,} bytes.")
            return msgspec.json.decode(self.rfile.read(length), type=RefundRequest)
        except (ValueError, RecursionError) as error:
            raise Refused(HTTPStatus.BAD_REQUEST, str(error)) from None

    def do_GET(self) -> None:
        try:
            status, answer = self._route()
        except Refused as refusal:
            status, answer = refusal.status, {"error": str(refusal)}
        body = msgspec.json.encode(answer)
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    do_POST = do_GET

    def log_message(self, format: str, *args: Any) -> None:
        """Paths hold what a model wrote, which no log may keep."""


class Server(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, port: int, file: Path) -> None:
        self.shop = Shop(file)
        super().__init__((LOOPBACK, port), Handler)
