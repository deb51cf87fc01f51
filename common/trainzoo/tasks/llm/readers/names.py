"""The names that datasets give the parts of a chat."""

from trainzoo.tasks.llm.messages import ASSISTANT, REASONING

# fmt: off
# A record's keys.
TURNS = ("messages", "conversations", "conversation")
OTHER_TURNS = ("chat", "dialog", "dialogue", "turns", "contents", "data", "text")  # where they hold turns
SYSTEMS = ("system", "system_prompt", "system_message", "system_instruction", "systeminstruction")
QUESTIONS = ("instruction", "prompt", "question", "query", "problem", "指令", "问题")
HISTORIES = ("history", "chat_history", "conversation_history", "previous_messages")
CONTEXTS = ("input", "context", "passage", "输入")
BESIDE_A_QUESTION = ("contexts", "passages", "paragraph", "article", "story", "schema")  # only there a context
THOUGHTS = ("reasoning_content", "reasoning", "thinking", "thought", "cot", "complex_cot", "chain_of_thought")
ANSWERS = ("output", "response", "completion", "answer", "solution", ASSISTANT, "回答", "答案", "输出")
TEXTS = ("text", "content")
# These three count only in a record that has none of the above.
USERS = ("user", "human")
OTHER_QUESTIONS = (*USERS, "inputs", "input_text", "user_message", "user_input", "user_prompt", "questions", "q")
OTHER_ANSWERS = ("gpt", "ai", "bot", "reply", "assistant_message", "assistant_response",
                 "target", "targets", "outputs", "output_text", "target_text", "answers")
CHOSEN = ("chosen", "chosen_response", "response_chosen", "chosen_messages", "preferred_output")
REJECTED = ("rejected", "rejected_response", "response_rejected", "rejected_messages", "non_preferred_output")
COLUMNS = (*TURNS, *SYSTEMS, *QUESTIONS, *CONTEXTS, *ANSWERS, *TEXTS,
           *OTHER_QUESTIONS, *OTHER_ANSWERS, *CHOSEN, *REJECTED)
# A rating may hold one number in every row, for "not rated".
RATINGS = ("feedback", "user_feedback", "verdict", "correct", "accepted", "approved", "rating")
VERDICTS = ("label", "kto_tag", "desirable", "is_desirable", "is_good", "is_correct", "thumbs_up",
            "preference", "preferred", "is_preferred", "is_chosen", *RATINGS)
MEDIA = ("images", "image", "videos", "audios", "video", "audio")
MEDIA_LINKS = ("image_url", "image_path", "img", "audio_path", "video_path")  # beside a plain text, its source

# A turn's keys and roles.
SPEAKERS = ("role", "from", "speaker")
CONTENTS = ("content", "value", "text", "message", "utterance", "parts")
WEIGHTS = ("weight", "loss_weight", "loss", "train", "training")
TURN_KEYS = {"role", "content", "weight", "tool_calls", "tool_call_id", "name", *REASONING}
CALLERS = ("function_call", "tool_call")
ROLES = {
    **dict.fromkeys(("user", "human", "prompter", "customer", "用户"), "user"),
    **dict.fromkeys((ASSISTANT, "gpt", "chatgpt", "bot", "model", "ai", "agent", "助手", *CALLERS), ASSISTANT),
    **dict.fromkeys(("system", "developer"), "system"),
    **dict.fromkeys(("tool", "observation", "function", "ipython", "tool_response", "function_response"), "tool"),
}
# fmt: on
