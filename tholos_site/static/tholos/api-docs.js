const holder = document.getElementById("api-docs");

SwaggerUIBundle({ domNode: holder, url: holder.dataset.schema, defaultModelsExpandDepth: -1 });
