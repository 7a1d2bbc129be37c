from django.db import models


class Order(models.Model):
    id = models.TextField(primary_key=True)
    status = models.TextField()
    credits = models.IntegerField()
