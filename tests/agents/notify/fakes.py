"""A Bot API on loopback that keeps Telegram's rules, and a receiver for Apprise's json:// addresses."""

import json
import threading
from itertools import count

TOKEN = "123456:SECRET-of-the_bot"
OWNER, STRANGER = 5_000_000_001, 777


class Telegram:
    def __init__(self):
        self.url = ""
        self.longest_hold = 0
        self.updates = []
        self.messages = []
        self.answers = {}
        self.calls = []
        self.failures = {}
        """By method: the statuses to answer with first."""
        self.ids = count(100)
        self._changed = threading.Condition()

    def __call__(self, handler):
        _, bot, method = handler.path.split("/")
        body = json.loads(handler.body())
        self.calls.append((method, body))
        if not bot.startswith(f"bot{TOKEN}"):
            status, result = 401, None
        elif self.failures.get(method):
            status, result = self.failures[method].pop(0), None
        else:
            result = getattr(self, method)(**body)
            status = 400 if result is None else 200
        answer = {"ok": True, "result": result}
        if status != 200:
            answer = {"ok": False, "error_code": status, "description": f"Refused {handler.path}"}
            answer |= {"parameters": {"retry_after": 40}} if status == 429 else {}
        handler.reply(json.dumps(answer), status)

    def getMe(self):
        return {"id": 123456, "is_bot": True, "username": "tholos_test_bot"}

    def getUpdates(self, timeout, limit, allowed_updates, offset=0):
        with self._changed:
            self.updates = [update for update in self.updates if update["update_id"] >= offset]
            self._changed.wait_for(lambda: self.updates, min(timeout, self.longest_hold))
            return [update for update in self.updates if update.keys() & set(allowed_updates)][:limit]

    def sendMessage(self, text, **more):
        if not 0 < len(text.strip().encode("utf-16-le")) // 2 <= 4096:
            return None
        message = {"message_id": next(self.ids), "text": text.strip(), **more}
        if any(len(data.encode()) > 64 for data in buttons(message).values()):
            return None
        self.messages.append(message)
        return message

    def editMessageText(self, message_id, text, reply_markup=None, **more):
        for message in self.messages:
            if message["message_id"] == message_id and len(text.encode("utf-16-le")) // 2 <= 4096:
                message.update(text=text, reply_markup=reply_markup, **more)
                return message
        return None

    def answerCallbackQuery(self, callback_query_id, text):
        self.answers[callback_query_id] = text
        return True

    def deliver(self, **content):
        with self._changed:
            self.updates.append({"update_id": next(self.ids), **content})
            self._changed.notify_all()
            return self.updates[-1]

    def write(self, text, *, sender=OWNER, chat=None, reply_to=None, **more):
        message = {
            "from": {"id": sender, "first_name": "Owner"},
            "chat": {"id": chat or sender},
            "text": text,
        }
        if reply_to:
            message["reply_to_message"] = {"message_id": reply_to["message_id"]}
        return self.deliver(message=message | more)

    def press(self, data, *, sender=OWNER, chat=None):
        """Returns the id under which the press is answered."""
        press_id = f"press-{next(self.ids)}"
        where = {"from": {"id": sender}, "message": {"chat": {"id": chat or sender}}}
        self.deliver(callback_query={"id": press_id, "data": data, **where})
        return press_id

    def texts(self):
        return [message["text"] for message in self.messages]

    def find(self, words):
        return next((message for message in self.messages if words in message["text"]), None)


def buttons(message):
    rows = (message.get("reply_markup") or {}).get("inline_keyboard", [])
    return {button["text"]: button["callback_data"] for row in rows for button in row}


class Receiver:
    def __init__(self):
        self.address = ""
        self.status = 200
        self.received = []

    def __call__(self, handler):
        notice = json.loads(handler.body())
        status = self.status(notice) if callable(self.status) else self.status
        if status == 200:
            self.received.append(notice)
        handler.reply(f"Answering {handler.path}", status)

    def titles(self):
        return [notice["title"] for notice in self.received]
