from trainzoo.tasks.generated_text import predict

__all__ = ["predict"]
